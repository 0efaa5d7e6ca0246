#include "engine/io/tokenizer/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "engine/io/tokenizer/unicode.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark::jinja {
namespace {

using Kind = Token::Kind;

/// With lines that end in \n, but for the last.
std::string plain_lines(std::string_view source) {
    std::string plain;
    for (std::size_t at = 0; at < source.size(); ++at) {
        if (!source.substr(at).starts_with("\r\n")) {
            plain.push_back(source[at] == '\r' ? '\n' : source[at]);
        }
    }
    return plain.substr(0, plain.size() - (plain.ends_with('\n') ? 1 : 0));
}

class Lexer {
public:
    explicit Lexer(std::string_view source) : source_(plain_lines(source)), rest_(source_) {}

    std::vector<Token> run() && {
        while (!rest_.empty()) {
            read_text();
            if (skip("{#")) {
                read_comment();
            } else if (skip("{{")) {
                read_tag(Kind::print_start, "}}");
            } else if (skip("{%")) {
                read_tag(Kind::block_start, "%}");
            }
        }
        tokens_.push_back({Kind::end, ""});
        return std::move(tokens_);
    }

private:
    bool skip(std::string_view start) {
        const bool is_there = rest_.starts_with(start);
        rest_.remove_prefix(is_there ? start.size() : 0);
        return is_there;
    }

    std::string_view cut(std::size_t size) {
        const std::string_view part = rest_.substr(0, size);
        rest_.remove_prefix(part.size());
        return part;
    }

    void read_text() {
        const bool starts_line =
            rest_.size() == source_.size() || source_[source_.size() - rest_.size() - 1] == '\n';
        std::size_t end = 0;
        while (end < rest_.size() && !opens_tag(rest_.substr(end, 2))) {
            ++end;
        }
        std::string_view text = cut(end);
        const char sign = rest_.size() > 2 ? rest_[2] : ' ';
        const std::size_t line = text.rfind('\n') + 1;
        if (sign == '-') {
            text = tokenizing::without_trailing_space(text);
        } else if (sign != '+' && !rest_.empty() && rest_[1] != '{' && (line > 0 || starts_line) &&
                   tokenizing::without_leading_space(text.substr(line)).empty()) {
            text = text.substr(0, line);
        }
        tokens_.push_back({Kind::text, std::string(text)});
    }

    static bool opens_tag(std::string_view two) {
        return two == "{{" || two == "{%" || two == "{#";
    }

    void trim_after_tag(char sign, bool is_block) {
        if (sign == '-') {
            rest_ = tokenizing::without_leading_space(rest_);
        } else if (sign != '+' && is_block) {
            skip("\n");
        }
    }

    void read_comment() {
        const std::string_view comment = cut(rest_.find("#}"));
        if (!skip("#}")) {
            reject("a comment is not closed");
        }
        trim_after_tag(comment.empty() ? ' ' : comment.back(), true);
    }

    void read_tag(Kind kind, std::string_view end) {
        // An expression nests no deeper than it is long.
        constexpr int max_tokens = 600;
        tokens_.push_back({kind, ""});
        if (!skip("-")) {
            skip("+");
        }
        for (int count = 0, braces = 0; count < max_tokens; ++count) {
            rest_ = tokenizing::without_leading_space(rest_);
            if (rest_.empty()) {
                reject("a tag is not closed");
            }
            const char sign = rest_.front();
            if (braces == 0 &&
                (skip(end) || ((sign == '-' || sign == '+') && skip(sign + std::string(end))))) {
                tokens_.push_back({Kind::tag_end, std::string(end)});
                trim_after_tag(sign, kind == Kind::block_start);
                return;
            }
            braces += static_cast<int>(sign == '{') - static_cast<int>(sign == '}');
            tokens_.push_back(read_token());
        }
        reject("a tag has over {} parts", max_tokens);
    }

    Token read_token() {
        constexpr std::string_view letters =
            "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
        if (rest_.front() == '\'' || rest_.front() == '"') {
            return {Kind::string, read_string(cut(1))};
        }
        if (const std::size_t place = letters.find(rest_.front()); place < letters.size()) {
            return {place < 10 ? Kind::number : Kind::name,
                    std::string(cut(rest_.find_first_not_of(letters)))};
        }
        for (const std::string_view sign : {"==", "!=", "<=", ">=", "//", "**"}) {
            if (skip(sign)) {
                return {Kind::sign, std::string(sign)};
            }
        }
        return {Kind::sign, std::string(cut(1))};
    }

    std::string read_string(std::string_view quote) {
        std::string text;
        while (!skip(quote)) {
            if (rest_.empty()) {
                reject("a string is not closed");
            }
            if (skip("\\")) {
                read_escape(text);
            } else {
                text += cut(1);
            }
        }
        return text;
    }

    void read_escape(std::string& text) {
        constexpr std::string_view names = "\\'\"abfnrtv";
        constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
        const std::string_view name = cut(1);
        if (const std::size_t place = names.find(name); place < names.size()) {
            text += meanings[place];
        } else if (const std::size_t width = std::string_view("xuU").find(name); width < 3) {
            const std::string_view digits = cut(2U << width);
            std::uint32_t code = 0;
            if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end() ||
                code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
                reject("the escape {} names no character", in_quotes(digits));
            }
            tokenizing::append_character(text, static_cast<tokenizing::CodePoint>(code));
        } else if (name.find_first_of("01234567N") == 0) {
            reject("the escape \\{} is not supported", name);
        } else if (name != "\n") {
            text.append("\\").append(name);
        }
    }

    std::string source_;
    std::string_view rest_;
    std::vector<Token> tokens_;
};

}  // namespace

Tokens::Tokens(std::string_view source) {
    if (constexpr std::size_t longest = 200'000; source.size() > longest) {
        reject("is over the limit of {} bytes", format_count(longest));
    }
    if (!tokenizing::is_utf8(source)) {
        reject("is not UTF-8");
    }
    list_ = Lexer(source).run();
}

const Token& Tokens::peek(std::size_t ahead) const {
    return list_[std::min(at_ + ahead, list_.size() - 1)];
}

Token Tokens::take() {
    Token token = peek();
    ++at_;
    return token;
}

bool Tokens::sees(std::string_view text, std::size_t ahead) const {
    const Token& token = peek(ahead);
    return (token.kind == Kind::name || token.kind == Kind::sign) && token.text == text;
}

bool Tokens::accept(std::string_view text) {
    const bool is_next = sees(text);
    at_ += is_next ? 1 : 0;
    return is_next;
}

void Tokens::expect(std::string_view text) {
    if (!accept(text)) {
        reject_next();
    }
}

std::string Tokens::expect(Token::Kind kind) {
    if (peek().kind != kind) {
        reject_next();
    }
    return take().text;
}

void Tokens::reject_next() const {
    if (peek().kind == Kind::end) {
        reject("ends within a block");
    }
    std::string before;
    for (std::size_t place = at_ - std::min<std::size_t>(at_, 3); place < at_; ++place) {
        before += list_[std::min(place, list_.size() - 1)].text + " ";
    }
    reject("{} is not supported after {}", in_quotes(peek().text), in_quotes(trimmed(before)));
}

}  // namespace tidemark::jinja
