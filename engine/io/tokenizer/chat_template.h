#pragma once

#include <chrono>

#include "engine/io/tokenizer/jinja/template.h"
#include "engine/io/tokenizer/tokenizer.h"

namespace tidemark {

struct Conversation {
    TokenIds ids;
    /// For each, whether it is of an assistant's answer, or the token that ends one.
    std::vector<bool> is_answer;
    bool is_cut = false;
    /// Whether an answer has no such token, so that a model cannot learn to stop.
    bool lacks_end = false;
};

/// Writes messages as a model was trained to read them, as transformers' `apply_chat_template`
/// does. Messages are a list of objects with a `role` and a `content`. All throw an InputError.
class ChatTemplate {
public:
    /// Some templates write the date.
    ChatTemplate(Tokenizer tokenizer, std::chrono::local_seconds now);

    /// With the start of an answer. As for all of a template's text, no special tokens are added.
    TokenIds prompt(const Json& messages) const;
    /// Cut to that many tokens.
    Conversation encode(const Json& messages, std::size_t length) const;

private:
    std::string render(const Json& messages, bool opens_answer) const;
    /// The bytes of `text` that one message's content gives; empty if the template drops it.
    std::optional<std::pair<std::size_t, std::size_t>> locate(Json messages, std::size_t place,
                                                              std::string_view text) const;

    Tokenizer tokenizer_;
    jinja::Template template_;
    Json variables_;
};

}  // namespace tidemark
