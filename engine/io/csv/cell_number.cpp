#include "engine/io/csv/cell_number.h"

#include <QString>
#include <algorithm>
#include <array>

#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr std::string_view decimal_digits = "0123456789";

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
}

/// The digits before the decimal mark, if any separators among them set off thousands, or lakhs.
std::optional<std::string> without_grouping(std::string_view whole, char decimal_mark) {
    const std::size_t first = whole.find_first_of(decimal_mark == '.' ? ", '" : ". '");
    if (first == std::string_view::npos) {
        return std::string(whole);
    }
    const std::vector<std::string_view> groups = split(whole, whole[first]);
    const std::size_t size = whole[first] == ',' && groups[1].size() == 2 ? 2 : 3;
    const bool is_grouped =
        first >= 1 && first <= size && whole.front() != '0' && groups.back().size() == 3 &&
        std::all_of(groups.begin() + 1, groups.end() - 1,
                    [&](std::string_view group) { return group.size() == size; });
    const std::string digits = joined(groups, "");
    return is_grouped && digits.find_first_not_of(decimal_digits) == std::string::npos
               ? std::optional(digits)
               : std::nullopt;
}

/// Only money stands before a number: "$", "R$", "EUR 5". Other letters make a code, such as "T12".
std::string_view take_prefix(std::string_view& text) {
    const std::string_view prefix = text.substr(0, text.find_first_of("0123456789+-(.,"));
    const bool is_code = prefix.size() == 4 && prefix.back() == ' ' &&
                         prefix.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 3;
    if (prefix.size() > 6 || !(is_code || prefix == "%" || is_currency(prefix))) {
        return {};
    }
    text.remove_prefix(prefix.size());
    return trimmed(prefix);
}

/// What follows the number, if it could be a unit: "kg", "km/h", "m2", but not "x4" or "to 5".
std::string_view take_suffix(std::string_view& text) {
    std::size_t start = text.find_first_not_of("0123456789.,' ");
    if (start < text.size() && lower_case(text.substr(start, 1)) == "e" &&
        text.find_first_of("0123456789+-", start) == start + 1) {
        start = text.find_first_not_of(decimal_digits, start + 2);  // an exponent
    }
    if (start >= text.size()) {
        return {};
    }
    const std::string_view suffix = text.substr(start);
    const std::string_view stem = suffix.ends_with("m2") || suffix.ends_with("m3")
                                      ? suffix.substr(0, suffix.size() - 1)
                                      : suffix;
    if (suffix.size() > 16 || stem.find_first_of("0123456789+-:,;|<>") != std::string_view::npos) {
        return {};
    }
    text = trimmed(text.substr(0, start));
    return suffix;
}

/// Returns whether it was a minus.
bool take_sign(std::string_view& text) {
    if (text.size() > 2 && text.starts_with('(') && text.ends_with(')')) {
        text = text.substr(1, text.size() - 2);
        return true;
    }
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(text.find_first_of("+-") == 0 ? 1 : 0);
    return is_negative;
}

}  // namespace

bool is_placeholder(std::string_view cell) {
    static constexpr std::array<std::string_view, 22> words{
        "",     "na",  "n/a",    "#n/a",    "<na>",    "nan",    "-nan", "nat",
        "null", "nil", "none",   "missing", "unknown", "\\n",    "?",    ".",
        "-",    "--",  "\u2013", "\u2014",  "#div/0!", "#value!"};
    return cell.size() <= 7 && (cell.empty() || cell.back() < '0' || cell.back() > '9') &&
           std::ranges::count(words, lower_case(cell)) > 0;
}

std::optional<Quantity> parse_quantity(std::string_view cell, char decimal_mark) {
    if (decimal_mark == '.' || cell.find('.') == std::string_view::npos) {
        if (const auto plain = parse_finite(cell)) {
            return Quantity{*plain};
        }
    }
    if (constexpr std::size_t longest_number = 400;
        cell.size() > longest_number ||
        cell.find_first_of(decimal_digits) == std::string_view::npos) {
        return std::nullopt;
    }
    std::string spelled(cell);
    replace_all(spelled, "\u2212", "-");
    replace_all(spelled, "\u2019", "'");
    replace_all(spelled, "\u00a0", " ");
    replace_all(spelled, "\u202f", " ");

    std::string_view text = spelled;
    bool is_negative = take_sign(text);
    std::string_view unit = take_prefix(text);
    is_negative = is_negative || (!unit.empty() && take_sign(text));
    unit = unit.empty() ? take_suffix(text) : unit;

    const std::size_t mark = std::min(text.find(decimal_mark), text.size());
    std::optional<std::string> digits = without_grouping(text.substr(0, mark), decimal_mark);
    if (!digits || text.starts_with('-')) {
        return std::nullopt;
    }
    if (mark < text.size()) {
        digits->append(".").append(text.substr(mark + 1));
    }
    const std::optional<double> number = parse_finite(*digits);
    if (!number) {
        return std::nullopt;
    }
    return Quantity{(is_negative ? -*number : *number) / (unit == "%" ? 100 : 1),
                    std::string(unit)};
}

bool looks_numeric(std::string_view cell) {
    return parse_quantity(cell, '.') || parse_quantity(cell, ',');
}

std::string unit_key(std::string_view unit) {
    // In a short unit, case tells milli from mega, and an s is no plural.
    if (unit.size() < 2 || (unit.size() == 2 && lower_case(unit).starts_with('m'))) {
        return std::string(unit);
    }
    return lower_case(unit.size() > 2 && unit.ends_with('s') ? unit.substr(0, unit.size() - 1)
                                                             : unit);
}

bool is_currency(std::string_view unit) {
    return std::ranges::any_of(QString::fromUtf8(unit), [](QChar letter) {
        return letter.category() == QChar::Symbol_Currency;
    });
}

}  // namespace tidemark
