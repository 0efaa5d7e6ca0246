#include "engine/io/tokenizer/unicode.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uniset.h>
#include <unicode/utf8.h>

namespace tidemark::tokenizing {
namespace {

void check_icu(UErrorCode status) {
    if (status > U_ZERO_ERROR) {
        throw std::runtime_error(std::string("ICU failed: ") + u_errorName(status));
    }
}

class CharacterSet {
public:
    explicit CharacterSet(const char* pattern) {
        UErrorCode status = U_ZERO_ERROR;
        set_.applyPattern(icu::UnicodeString::fromUTF8(pattern), status);
        check_icu(status);
        set_.freeze();
    }

    bool has(CodePoint character) const { return set_.contains(character) != 0; }
    const icu::UnicodeSet& set() const { return set_; }

private:
    icu::UnicodeSet set_;
};

/// Normalisation leaves later characters as they are.
const CharacterSet& normalized_characters() {
    static const CharacterSet set("[:age=9.0:]");
    return set;
}

const icu::Normalizer2& icu_normalizer(Equivalence equivalence) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* found = equivalence == Equivalence::canonical
                                        ? icu::Normalizer2::getNFCInstance(status)
                                        : icu::Normalizer2::getNFKCInstance(status);
    check_icu(status);
    return *found;
}

const std::uint8_t* unsigned_bytes(std::string_view text) {
    return reinterpret_cast<const std::uint8_t*>(text.data());
}

CodePoint lower_case_of(CodePoint character) {
    struct Capitals {
        CodePoint first;
        CodePoint last;
        CodePoint first_lower;
    };
    // Those of Unicode 16 and 17.
    constexpr auto added = std::to_array<Capitals>({{0x1c89, 0x1c89, 0x1c8a},
                                                    {0xa7cb, 0xa7cb, 0x264},
                                                    {0xa7cc, 0xa7cc, 0xa7cd},
                                                    {0xa7ce, 0xa7ce, 0xa7cf},
                                                    {0xa7d2, 0xa7d2, 0xa7d3},
                                                    {0xa7d4, 0xa7d4, 0xa7d5},
                                                    {0xa7da, 0xa7da, 0xa7db},
                                                    {0xa7dc, 0xa7dc, 0x19b},
                                                    {0x10d50, 0x10d65, 0x10d70},
                                                    {0x16ea0, 0x16eb8, 0x16ebb}});
    const auto* const found = std::ranges::lower_bound(added, character, {}, &Capitals::last);
    return found != added.end() && character >= found->first
               ? found->first_lower + character - found->first
               : u_tolower(character);
}

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

}  // namespace

CodePoint next_character(std::string_view text, std::size_t& at) {
    CodePoint character = 0;
    // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro
    U8_NEXT(unsigned_bytes(text), at, text.size(), character);
    return character;
}

CodePoint previous_character(std::string_view text, std::size_t& at) {
    do {
        --at;
    } while (at > 0 && U8_IS_TRAIL(text[at]));
    std::size_t start = at;
    return next_character(text, start);
}

void append_character(std::string& text, CodePoint character) {
    std::array<char, U8_MAX_LENGTH> bytes{};
    std::size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, character);
    text.append(bytes.data(), size);
}

bool is_utf8(std::string_view text) {
    for (std::size_t at = 0; at < text.size();) {
        if (next_character(text, at) < 0) {
            return false;
        }
    }
    return true;
}

std::string repaired_utf8(std::string_view bytes) {
    return map_characters(bytes, [](CodePoint character, std::string& text) {
        append_character(text, character < 0 ? 0xfffd : character);
    });
}

std::string_view whole_characters(std::string_view bytes) {
    std::ptrdiff_t size = std::ssize(bytes);
    U8_TRUNCATE_IF_INCOMPLETE(unsigned_bytes(bytes), 0, size);
    return bytes.substr(0, size);
}

bool is_white_space(CodePoint character) {
    return u_isUWhiteSpace(character) != 0;
}

bool is_word_character(CodePoint character) {
    static const CharacterSet set("[[:Alphabetic:][:M:][:Nd:][:Pc:][:Join_Control:]]");
    return set.has(stand_in_for(character));
}

bool is_number(CodePoint character) {
    // With those of Unicode 17.
    static const CharacterSet set(R"([[:N:] \U00011DE0-\U00011DE9 \U00016FF4-\U00016FF6])");
    return set.has(stand_in_for(character));
}

// The characters that these sets name have changed their category since.

bool is_punctuation(CodePoint character) {
    static const CharacterSet set(R"([[[:P:]&[:age=8.0:]][[!-~]-[:L:]-[:N:]] \u166D \U000111C9])");
    return set.has(character);
}

bool is_control(CodePoint character) {
    static const CharacterSet set("[[[:Cc:][:Cf:][:Co:]]&[:age=8.0:]]");
    return set.has(character);
}

bool is_nonspacing_mark(CodePoint character) {
    static const CharacterSet set(
        R"([[[:Mn:]&[:age=8.0:]]-[\u1885\u1886\uA9BD\U000111C9] \u1734])");
    return set.has(character);
}

bool is_mark(CodePoint character) {
    static const CharacterSet set(R"([[[:M:]&[:age=9.0:]]-[\U000111C9] \u1CF2 \u1CF3])");
    return set.has(character);
}

bool is_chinese(CodePoint character) {
    static const CharacterSet set(
        R"([\u3400-\u4DBF \u4E00-\u9FFF \uF900-\uFAFF \U00020000-\U0002A6DF \U0002A700-\U0002B81F
            \U0002B920-\U0002CEAF \U0002F800-\U0002FA1F])");
    return set.has(character);
}

std::string_view without_leading_space(std::string_view text) {
    for (std::size_t at = 0; !text.empty() && is_white_space(next_character(text, at)); at = 0) {
        text.remove_prefix(at);
    }
    return text;
}

std::string_view without_trailing_space(std::string_view text) {
    for (std::size_t at = text.size(); at > 0 && is_white_space(previous_character(text, at));) {
        text = text.substr(0, at);
    }
    return text;
}

CodePoint stand_in_for(CodePoint character) {
    struct Category {
        CharacterSet added;
        CodePoint of_three_bytes;
        CodePoint of_four_bytes;
    };
    // What Unicode 15.1 and 16 added. Debian 12's ICU knows 15.0.
    static const std::array<Category, 7> categories{{
        // Lu
        {CharacterSet(R"([\u1C89 \uA7CB-\uA7CC \uA7DA \uA7DC \U00010D50-\U00010D65])"), 0x1e00,
         0x10400},
        // Ll
        {CharacterSet(R"([\u1C8A \uA7CD \uA7DB \U00010D70-\U00010D85])"), 0x1e01, 0x10428},
        // other letters
        {CharacterSet(
             R"([\U000105C0-\U000105F3 \U00010D4A-\U00010D4F \U00010D6F \U00010EC2-\U00010EC4
                \U00011380-\U00011389 \U0001138B \U0001138E \U00011390-\U000113B5 \U000113B7
                \U000113D1 \U000113D3 \U00011BC0-\U00011BE0 \U00013460-\U000143FA
                \U00016100-\U0001611D \U00016D40-\U00016D6C \U00018CFF \U0001E5D0-\U0001E5ED
                \U0001E5F0 \U0002EBF0-\U0002EE5D])"),
         0x0e01, 0x10000},
        // M
        {CharacterSet(R"([\u0897 \U00010D69-\U00010D6D \U00010EFC \U000113B8-\U000113C0 \U000113C2
                \U000113C5 \U000113C7-\U000113CA \U000113CC-\U000113D0 \U000113D2
                \U000113E1-\U000113E2 \U00011F5A \U0001611E-\U0001612F \U0001E5EE-\U0001E5EF])"),
         0x20d0, 0x101fd},
        // N
        {CharacterSet(R"([\U00010D40-\U00010D49 \U000116D0-\U000116E3 \U00011BF0-\U00011BF9
                \U00016130-\U00016139 \U00016D70-\U00016D79 \U0001CCF0-\U0001CCF9
                \U0001E5F1-\U0001E5FA])"),
         0x0966, 0x104a0},
        // P
        {CharacterSet(
             R"([\u1B4E-\u1B4F \u1B7F \U00010D6E \U000113D4-\U000113D5 \U000113D7-\U000113D8
                \U00011BE1 \U00016D6D-\U00016D6F \U0001E5FF])"),
         0x2020, 0x10100},
        // S
        {CharacterSet(R"([\u2427-\u2429 \u2FFC-\u2FFF \u31E4-\u31E5 \u31EF \U00010D8E-\U00010D8F
                \U0001CC00-\U0001CCEF \U0001CD00-\U0001CEB3 \U0001F8B2-\U0001F8BB
                \U0001F8C0-\U0001F8C1 \U0001FA89 \U0001FA8F \U0001FABE \U0001FAC6 \U0001FADC
                \U0001FADF \U0001FAE9 \U0001FBCB-\U0001FBEF])"),
         0x2600, 0x1f600},
    }};
    if (u_charType(character) == U_UNASSIGNED) {
        for (const Category& category : categories) {
            if (category.added.has(character)) {
                return character < 0x10000 ? category.of_three_bytes : category.of_four_bytes;
            }
        }
    }
    return character;
}

std::string lowered(std::string_view text) {
    return map_characters(text, [](CodePoint character, std::string& result) {
        append_character(result, lower_case_of(character));
        if (character == 0x130) {  // İ alone becomes two
            append_character(result, 0x307);
        }
    });
}

// ICU would order a run of marks by insertion, in time that grows with its square.
std::string decomposed(std::string_view text, Equivalence equivalence) {
    if (is_ascii(text)) {
        return std::string(text);
    }
    const icu::Normalizer2& tables = icu_normalizer(equivalence);
    const auto rank_of = [&](CodePoint character) {
        return normalized_characters().has(character) ? tables.getCombiningClass(character) : 0;
    };
    std::string result;
    std::vector<CodePoint> marks;
    const auto write_marks = [&] {
        std::ranges::stable_sort(marks, {}, rank_of);
        std::ranges::for_each(marks, [&](CodePoint mark) { append_character(result, mark); });
        marks.clear();
    };
    icu::UnicodeString parts;
    for (std::size_t at = 0; at < text.size();) {
        if (const CodePoint character = next_character(text, at);
            !normalized_characters().has(character) ||
            tables.getDecomposition(character, parts) == 0) {
            parts = icu::UnicodeString(character);
        }
        for (std::int32_t place = 0; place < parts.length(); place = parts.moveIndex32(place, 1)) {
            if (const CodePoint part = parts.char32At(place); rank_of(part) > 0) {
                marks.push_back(part);
            } else {
                write_marks();
                append_character(result, part);
            }
        }
    }
    write_marks();
    return result;
}

std::string composed(std::string_view text, Equivalence equivalence) {
    if (is_ascii(text)) {
        return std::string(text);
    }
    const icu::FilteredNormalizer2 composer(icu_normalizer(Equivalence::canonical),
                                            normalized_characters().set());
    std::string result;
    icu::StringByteSink sink(&result);
    UErrorCode status = U_ZERO_ERROR;
    composer.normalizeUTF8(0, decomposed(text, equivalence), sink, nullptr, status);
    check_icu(status);
    return result;
}

}  // namespace tidemark::tokenizing
