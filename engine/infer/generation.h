#pragma once

#include "engine/io/tokenizer/tokenizer.h"
#include "engine/runtime/run_config.h"
#include "engine/support/monitor.h"

// All throw an InputError that names the file at fault, or Stopped.

namespace tidemark {

enum class Generates { nothing, tokens, samples };

/// Tokens, for a model that answers for each token; samples, for a flow.
Generates what_it_generates(const Model& model);

struct Sampling {
    /// What a language model's logits are divided by, with 0 for the likeliest token; or the
    /// deviation of a flow's latents.
    double temperature = 1;
    std::uint64_t seed = 0;
};

struct Prompt {
    TokenIds ids;
    /// Whether they end where an answer begins.
    bool is_chat = false;
};

/// The text after any start token; or, for a chat, as a user's message in the chat template.
Prompt make_prompt(const Tokenizer& tokenizer, std::string_view text, bool is_chat);

/// Continues the prompt by `count` tokens, or up to an end token, which is then the last of those
/// returned. Beyond the model's length, it sees the latest that fit. `show` is given the text as
/// it comes, in whole characters: the prompt's unless it is a chat, and none for the end token.
TokenIds generate_text(const RunConfig& config, const Tokenizer& tokenizer, const Prompt& prompt,
                       std::int64_t count, const Sampling& sampling, const Backend& backend,
                       const std::function<void(const std::string&)>& show,
                       const Monitor& monitor = {});

/// Hands over `count` samples of a flow, as `predict` would take them.
void generate_samples(const RunConfig& config, std::int64_t count, const Sampling& sampling,
                      const Backend& backend, const std::function<void(Tensor)>& take,
                      const Monitor& monitor = {});

}  // namespace tidemark
