#include "engine/io/tokenizer/pattern.h"

#include <algorithm>
#include <limits>
#include <memory>

#include <unicode/regex.h>

#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

using CompiledRegex = std::shared_ptr<const icu::RegexPattern>;

CompiledRegex compile_regex(const std::string& expression, std::uint32_t flags) {
    constexpr std::size_t longest = 10'000;
    if (expression.size() > longest) {
        reject("the pattern {} is over the limit of {} bytes", in_quotes(expression), longest);
    }
    UErrorCode status = U_ZERO_ERROR;
    CompiledRegex regex(
        icu::RegexPattern::compile(icu::UnicodeString::fromUTF8(expression), flags, status));
    if (status > U_ZERO_ERROR) {
        reject("the pattern {} cannot be read: {}", in_quotes(expression), u_errorName(status));
    }
    return regex;
}

std::int32_t at_most_int32(std::size_t number) {
    return static_cast<std::int32_t>(
        std::min<std::size_t>(number, std::numeric_limits<std::int32_t>::max()));
}

void find_matches(const icu::RegexPattern& regex, std::string_view text, const MatchSink& take) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUTextPointer input(
        utext_openUTF8(nullptr, text.data(), static_cast<std::int64_t>(text.size()), &status));
    const std::unique_ptr<icu::RegexMatcher> matcher(regex.matcher(status));
    if (status > U_ZERO_ERROR) {
        throw std::bad_alloc();
    }
    matcher->reset(input.getAlias());
    // A loop keeps a frame for each character, and a unit of time is 10,000 steps.
    matcher->setStackLimit(at_most_int32((text.size() + 10'000) * 256), status);
    matcher->setTimeLimit(at_most_int32(100 + text.size() / 20), status);
    for (std::int64_t last = -1; matcher->find(status) != 0;) {
        const std::int64_t end = matcher->end64(status);
        if (std::exchange(last, end) != end) {  // Oniguruma finds no empty match right after one
            take(matcher->start64(status), end);
        }
    }
    if (status > U_ZERO_ERROR) {
        std::string expression;
        reject("the tokenizer's pattern {} takes too long on this text",
               in_quotes(regex.pattern().toUTF8String(expression)));
    }
}

/// `tokenizers` runs Oniguruma, to which a few things mean something else than to ICU.
std::string from_oniguruma(const std::string& expression) {
    std::string translated;
    std::size_t done = 0;
    int brackets = 0;
    const auto translate = [&](std::size_t begin, std::size_t end) {
        const std::string part = expression.substr(begin, end - begin);
        brackets += static_cast<int>(part == "[") - static_cast<int>(part == "]");
        if (const std::string lower = lower_case(part); lower == R"(\w)") {
            translated += fmt::format(R"({}[{}\p{{Alphabetic}}\p{{M}}\p{{Nd}}\p{{Pc}}{}])",
                                      expression.substr(done, begin - done),
                                      part == lower ? "" : "^", brackets > 0 ? "" : "²³¹¼½¾");
            done = end;
        } else if (lower == R"(\h)" || lower == R"(\b)" ||
                   (brackets == 0 && (part.starts_with('{') || part.starts_with('(')))) {
            reject("{} in the pattern {} is not supported", in_quotes(part), in_quotes(expression));
        }
    };
    find_matches(*compile_regex(R"(\\.|[\[\]]|\{[\d,]+\}\+|\(\?[a-z]*m)", 0), expression,
                 translate);
    return translated + expression.substr(done);
}

}  // namespace

Pattern character_pattern(std::function<bool(CodePoint)> test) {
    return [test = std::move(test)](std::string_view text, const MatchSink& take) {
        for (std::size_t at = 0; at < text.size();) {
            if (const std::size_t begin = at; test(next_character(text, at))) {
                take(begin, at);
            }
        }
    };
}

Pattern regex_pattern(const std::string& expression) {
    const CompiledRegex regex =
        compile_regex(from_oniguruma(expression), UREGEX_MULTILINE | UREGEX_UNIX_LINES);
    return [regex](std::string_view text, const MatchSink& take) {
        const std::string known = map_characters(text, [](CodePoint character, std::string& to) {
            append_character(to, stand_in_for(character));
        });
        find_matches(*regex, known, take);
    };
}

Pattern read_pattern(const Json& json) {
    if (json.contains("Regex")) {
        return regex_pattern(json.at("Regex").get<std::string>());
    }
    return [regex = compile_regex(json.at("String").get<std::string>(), UREGEX_LITERAL)](
               std::string_view text, const MatchSink& take) { find_matches(*regex, text, take); };
}

}  // namespace tidemark::tokenizing
