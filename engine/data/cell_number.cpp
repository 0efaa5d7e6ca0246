#include "engine/data/cell_number.h"

#include <algorithm>
#include <array>
#include <string>

#include "engine/support/text.h"

namespace tidemark {

namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
}

/// Takes that off either end of the text, and returns whether it was there.
bool strip_sign(std::string_view& text, std::string_view sign) {
    if (!text.starts_with(sign) && !text.ends_with(sign)) {
        return false;
    }
    text =
        trimmed(text.substr(text.starts_with(sign) ? sign.size() : 0, text.size() - sign.size()));
    return true;
}

/// The digits before the decimal mark, if any separators among them set off thousands.
std::optional<std::string> without_grouping(std::string_view whole, char decimal_mark) {
    const std::size_t first = whole.find_first_of(decimal_mark == '.' ? ", '" : ". '");
    if (first == std::string_view::npos) {
        return std::string(whole);
    }
    const std::vector<std::string_view> groups = split(whole, whole[first]);
    const bool is_grouped =
        first >= 1 && first <= 3 && whole.front() != '0' &&
        std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) {
            return group.size() == 3 &&
                   group.find_first_not_of("0123456789") == std::string_view::npos;
        });
    return is_grouped ? std::optional(joined(groups, "")) : std::nullopt;
}

}  // namespace

bool is_missing_cell(std::string_view cell) {
    constexpr std::array<std::string_view, 11> words{"",     "na", "n/a", "#n/a",   "<na>",  "nan",
                                                     "null", "?",  "-",   "\u2013", "\u2014"};
    return cell.size() <= 4 && std::ranges::count(words, lower_case(cell)) > 0;
}

std::optional<double> parse_cell_number(std::string_view cell, char decimal_mark) {
    if (decimal_mark == '.' || cell.find('.') == std::string_view::npos) {
        if (const auto plain = parse_finite(cell)) {
            return plain;
        }
    }
    if (constexpr std::size_t longest_number = 400; cell.size() > longest_number) {
        return std::nullopt;
    }
    std::string spelled(cell);
    replace_all(spelled, "\u2212", "-");
    replace_all(spelled, "\u2019", "'");
    replace_all(spelled, "\u00a0", " ");
    replace_all(spelled, "\u202f", " ");

    std::string_view text = spelled;
    const bool in_brackets = text.size() > 2 && text.starts_with('(') && text.ends_with(')');
    text = in_brackets ? text.substr(1, text.size() - 2) : text;
    const bool is_negative = in_brackets || text.starts_with('-');
    text.remove_prefix(text.find_first_of("+-") == 0 ? 1 : 0);
    const bool is_percentage = strip_sign(text, "%");
    for (const std::string_view currency : {"$", "\u20ac", "\u00a3", "\u00a5"}) {
        strip_sign(text, currency);
    }

    const std::size_t mark = std::min(text.find(decimal_mark), text.size());
    std::optional<std::string> digits = without_grouping(text.substr(0, mark), decimal_mark);
    if (!digits || (is_negative && text.starts_with('-'))) {
        return std::nullopt;
    }
    if (mark < text.size()) {
        digits->append(".").append(text.substr(mark + 1));
    }
    const std::optional<double> number = parse_finite(*digits);
    if (!number) {
        return std::nullopt;
    }
    return (is_negative ? -*number : *number) / (is_percentage ? 100 : 1);
}

}  // namespace tidemark
