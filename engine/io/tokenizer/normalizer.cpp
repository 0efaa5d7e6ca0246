#include "engine/io/tokenizer/normalizer.h"

#include "engine/io/tokenizer/pattern.h"
#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

/// Steps that each lengthen the text could otherwise fill the memory between them.
void check_growth(std::size_t before, std::size_t after) {
    if (after > 64 * before + 1024) {
        reject("the tokenizer's normalizer makes the text over 64 times as long");
    }
}

Normalizer chained_normalizers(std::vector<Normalizer> steps) {
    return [steps = std::move(steps)](std::string_view text) {
        std::string result(text);
        for (const Normalizer& step : steps) {
            result = step(result);
            check_growth(text.size(), result.size());
        }
        return result;
    };
}

Normalizer dropping(bool (*is_dropped)(CodePoint)) {
    return [is_dropped](std::string_view text) {
        return map_characters(text, [&](CodePoint character, std::string& result) {
            if (!is_dropped(character)) {
                append_character(result, character);
            }
        });
    };
}

Normalizer normal_form(bool composes, Equivalence equivalence) {
    return [=](std::string_view text) {
        return composes ? composed(text, equivalence) : decomposed(text, equivalence);
    };
}

std::string cleaned(std::string_view text) {
    return map_characters(text, [](CodePoint character, std::string& result) {
        if (character == '\t' || character == '\n' || character == '\r') {
            result.push_back(' ');
        } else if (character != 0xfffd && !is_control(character)) {
            append_character(result, is_white_space(character) ? ' ' : character);
        }
    });
}

std::string with_chinese_apart(std::string_view text) {
    return map_characters(text, [](CodePoint character, std::string& result) {
        const std::string_view gap = is_chinese(character) ? " " : "";
        append_character(result.append(gap), character);
        result.append(gap);
    });
}

Normalizer bert_normalizer(const Json& json) {
    std::vector<Normalizer> steps;
    const bool lowers = json.value("lowercase", true);
    if (json.value("clean_text", true)) {
        steps.emplace_back(cleaned);
    }
    if (json.value("handle_chinese_chars", true)) {
        steps.emplace_back(with_chinese_apart);
    }
    if (const Json strips = json.value("strip_accents", Json());
        strips.is_null() ? lowers : strips.get<bool>()) {
        steps.push_back(normal_form(false, Equivalence::canonical));
        steps.push_back(dropping(is_nonspacing_mark));
    }
    if (lowers) {
        steps.emplace_back(lowered);
    }
    return chained_normalizers(std::move(steps));
}

Normalizer replacing(const Json& json) {
    return [pattern = read_pattern(json.at("pattern")),
            content = json.at("content").get<std::string>()](std::string_view text) {
        std::string result;
        std::size_t done = 0;
        if (!text.empty()) {
            pattern(text, [&](std::size_t begin, std::size_t end) {
                result.append(text.substr(done, begin - done)).append(content);
                check_growth(text.size(), result.size());
                done = end;
            });
        }
        return result.append(text.substr(done));
    };
}

Normalizer stripping(const Json& json) {
    return [left = json.at("strip_left").get<bool>(),
            right = json.at("strip_right").get<bool>()](std::string_view text) {
        text = left ? without_leading_space(text) : text;
        return std::string(right ? without_trailing_space(text) : text);
    };
}

}  // namespace

Normalizer read_normalizer(const Json& json) {
    if (json.is_null()) {
        return chained_normalizers({});
    }
    const auto type = json.at("type").get<std::string>();
    if (type == "Sequence") {
        std::vector<Normalizer> steps;
        for (const Json& step : json.at("normalizers")) {
            steps.push_back(read_normalizer(step));
        }
        return chained_normalizers(std::move(steps));
    }
    if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
        return normal_form(type.back() == 'C',
                           type[2] == 'K' ? Equivalence::compatible : Equivalence::canonical);
    }
    if (type == "BertNormalizer") {
        return bert_normalizer(json);
    }
    if (type == "Lowercase") {
        return lowered;
    }
    if (type == "StripAccents") {
        return dropping(is_mark);
    }
    if (type == "Strip") {
        return stripping(json);
    }
    if (type == "Replace") {
        return replacing(json);
    }
    if (type == "Prepend") {
        return [start = json.at("prepend").get<std::string>()](std::string_view text) {
            return text.empty() ? std::string() : start + std::string(text);
        };
    }
    reject("the normalizer {} is not supported", in_quotes(type));
}

}  // namespace tidemark::tokenizing
