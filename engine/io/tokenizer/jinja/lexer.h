#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tidemark::jinja {

struct Token {
    enum class Kind { text, print_start, block_start, tag_end, name, string, number, sign, end };

    Kind kind;
    /// A string's is without quotes and escapes.
    std::string text;
};

/// A template's tokens, with white space trimmed as under `trim_blocks` and `lstrip_blocks`.
class Tokens {
public:
    explicit Tokens(std::string_view source);

    const Token& peek(std::size_t ahead = 0) const;
    Token take();
    /// Whether the token is this name or sign.
    bool sees(std::string_view text, std::size_t ahead = 0) const;
    /// Takes it if it is next.
    bool accept(std::string_view text);
    void expect(std::string_view text);
    std::string expect(Token::Kind kind);
    [[noreturn]] void reject_next() const;

private:
    std::vector<Token> list_;
    std::size_t at_ = 0;
};

}  // namespace tidemark::jinja
