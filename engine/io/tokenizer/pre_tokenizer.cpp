#include "engine/io/tokenizer/pre_tokenizer.h"

#include <algorithm>
#include <array>

#include "engine/io/tokenizer/byte_level.h"
#include "engine/io/tokenizer/pattern.h"
#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

/// What becomes of the delimiters.
enum class Behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

Behavior read_behavior(const Json& json) {
    constexpr std::array<std::string_view, 5> names{"Removed", "Isolated", "MergedWithPrevious",
                                                    "MergedWithNext", "Contiguous"};
    const std::string name = json.value("behavior", "Isolated");
    const auto* const found = std::ranges::find(names, name);
    if (found == names.end()) {
        reject("{}", unknown_name("behavior", name, {names.begin(), names.end()}));
    }
    return static_cast<Behavior>(found - names.begin());
}

bool joins_previous(Behavior behavior, bool was_delimiter, bool is_delimiter) {
    switch (behavior) {
    case Behavior::merged_with_previous:
        return is_delimiter && !was_delimiter;
    case Behavior::merged_with_next:
        return was_delimiter && !is_delimiter;
    case Behavior::contiguous:
        return was_delimiter == is_delimiter;
    default:
        return false;
    }
}

/// If inverted, the delimiters are what lies between the matches.
PreTokenizer splitting(Pattern pattern, Behavior behavior, bool is_inverted = false) {
    return [=, pattern = std::move(pattern)](std::string_view text, const WordSink& take) {
        std::size_t word = 0;
        std::size_t done = 0;
        bool was_delimiter = false;
        const auto end_word = [&] {
            if (word < done && (!was_delimiter || behavior != Behavior::removed)) {
                take(text.substr(word, done - word));
            }
            word = done;
        };
        const auto add_part = [&](std::size_t end, bool is_delimiter) {
            if (!joins_previous(behavior, was_delimiter, is_delimiter)) {
                end_word();
            }
            done = end;
            was_delimiter = is_delimiter;
        };
        pattern(text, [&](std::size_t begin, std::size_t end) {
            if (done < begin) {
                add_part(begin, is_inverted);
            }
            add_part(end, !is_inverted);
        });
        if (done < text.size()) {
            add_part(text.size(), is_inverted);
        }
        end_word();
    };
}

void take_whole(std::string_view text, const WordSink& take) {
    take(text);
}

PreTokenizer followed_by(PreTokenizer first, PreTokenizer second) {
    return [first = std::move(first), second = std::move(second)](std::string_view text,
                                                                  const WordSink& take) {
        first(text, [&](std::string_view word) { second(word, take); });
    };
}

PreTokenizer at_white_space() {
    return splitting(character_pattern(is_white_space), Behavior::removed);
}

PreTokenizer byte_level(const Json& json) {
    const std::string gpt2 =
        R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    const PreTokenizer split = json.value("use_regex", true)
                                   ? splitting(regex_pattern(gpt2), Behavior::isolated)
                                   : PreTokenizer(take_whole);
    return [split, adds_space = json.value("add_prefix_space", true)](std::string_view text,
                                                                      const WordSink& take) {
        const WordSink spell = [&](std::string_view word) { take(to_byte_level(word)); };
        if (adds_space && !text.starts_with(' ')) {
            split(" " + std::string(text), spell);
        } else {
            split(text, spell);
        }
    };
}

/// Each step is a level of the stack, and ByteLevel may double the text.
struct StepCount {
    int all = 0;
    int byte_level = 0;
};

PreTokenizer read_step(const Json& json, StepCount& count) {
    const auto type = json.at("type").get<std::string>();
    count.byte_level += type == "ByteLevel" ? 1 : 0;
    if (++count.all > 32 || count.byte_level > 2) {
        reject("the pre-tokenizer has too many steps");
    }
    if (type == "Sequence") {
        PreTokenizer all = take_whole;
        for (const Json& step : json.at("pretokenizers")) {
            all = followed_by(std::move(all), read_step(step, count));
        }
        return all;
    }
    if (type == "ByteLevel") {
        return byte_level(json);
    }
    if (type == "BertPreTokenizer") {
        return followed_by(at_white_space(),
                           splitting(character_pattern(is_punctuation), Behavior::isolated));
    }
    if (type == "Split") {
        return splitting(read_pattern(json.at("pattern")), read_behavior(json),
                         json.value("invert", false));
    }
    if (type == "Digits") {
        return splitting(character_pattern(is_number), json.value("individual_digits", false)
                                                           ? Behavior::isolated
                                                           : Behavior::contiguous);
    }
    if (type == "Punctuation") {
        return splitting(character_pattern(is_punctuation), read_behavior(json));
    }
    if (type == "Whitespace") {
        return splitting(regex_pattern(R"([\w\p{Join_Control}]+|[^\w\p{Join_Control}\s]+)"),
                         Behavior::removed, true);
    }
    if (type == "WhitespaceSplit") {
        return at_white_space();
    }
    if (type == "CharDelimiterSplit") {
        return splitting(read_pattern({{"String", json.at("delimiter")}}), Behavior::removed);
    }
    reject("the pre-tokenizer {} is not supported", in_quotes(type));
}

}  // namespace

PreTokenizer read_pre_tokenizer(const Json& json) {
    StepCount count;
    return json.is_null() ? take_whole : read_step(json, count);
}

}  // namespace tidemark::tokenizing
