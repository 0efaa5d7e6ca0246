#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "engine/io/tokenizer/tokenizer_config.h"

namespace tidemark {

/// Turns text into ids and back, as Hugging Face's `tokenizers` does. Copies are cheap, and threads
/// may share one.
class Tokenizer {
public:
    using IdSink = std::function<void(std::span<const TokenId>)>;

    /// Each byte of the text's UTF-8 is a token. So it is without files, too.
    Tokenizer() = default;
    /// Throws an InputError that names the file, and whatever in it is not supported.
    explicit Tokenizer(const TokenizerFiles& files);

    bool is_bytes() const { return pipeline_ == nullptr; }
    /// One more than its highest id.
    std::int64_t size() const;

    /// Adds no special tokens, but finds those that the text spells out. Throws an InputError for
    /// text that is no UTF-8.
    TokenIds encode(std::string_view text) const;
    /// The same, a few at a time.
    void encode(std::string_view text, const IdSink& take) const;

    /// What goes before and after a text that is a whole input, such as [CLS] and [SEP].
    const TokenIds& prefix() const { return prefix_; }
    const TokenIds& suffix() const { return suffix_; }
    /// What ends a document.
    std::optional<TokenId> end_token() const { return end_token_; }
    /// Whether it is that, or another that ends generation.
    bool is_end(TokenId id) const;
    /// Whether it is one of tokenizer.json's `added_tokens`.
    bool is_added(TokenId id) const;
    const TokenizerConfig& config() const { return config_; }

    /// The bytes that a token adds to a text, which may end within a character. Padding and ids
    /// without a token add none.
    std::string bytes_of(TokenId id, bool is_first = false) const;
    /// What is no UTF-8 gives replacement characters.
    std::string decode(std::span<const TokenId> ids) const;

private:
    struct Pipeline;

    std::shared_ptr<const Pipeline> pipeline_;
    TokenizerConfig config_;
    TokenIds prefix_;
    TokenIds suffix_;
    std::optional<TokenId> end_token_;
};

/// `place` is as for read_tokenizer_files(), so an empty one gives bytes. Errors name it.
Tokenizer load_tokenizer(const std::filesystem::path& place);

/// Decodes tokens as they come, in whole characters.
class TextStream {
public:
    explicit TextStream(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {}

    /// The text that this token completes.
    std::string add(TokenId id);
    /// A replacement for a character that was left unfinished, if one was.
    std::string finish();

private:
    Tokenizer tokenizer_;
    std::string pending_;
    bool is_first_ = true;
};

}  // namespace tidemark
