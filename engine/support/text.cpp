#include "engine/support/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>
#include <fmt/format.h>

namespace tidemark {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    // The time goes with the product of the lengths, and a file may have names of any length.
    constexpr std::size_t max_compared = 64;
    a = a.substr(0, max_compared);
    b = b.substr(0, max_compared);
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
        }
    }
    return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') {
            letter = static_cast<char>(letter - 'A' + 'a');
        }
    }
    return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string printable(std::string_view text) {
    std::string shown;
    for (std::size_t place = 0; place < text.size(); ++place) {
        const auto byte = static_cast<unsigned char>(text[place]);
        const auto next = static_cast<unsigned char>(place + 1 < text.size() ? text[place + 1] : 0);
        if (byte == '\n' || byte == '\t') {
            shown += byte == '\n' ? "\\n" : "\\t";
        } else if (byte < 0x20 || byte == 0x7f) {
            shown += fmt::format("\\x{:02x}", byte);
        } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // U+0080 to U+009F
            shown += fmt::format("\\x{:02x}", next);
            ++place;
        } else {
            shown += text[place];
        }
    }
    return shown;
}

std::string in_quotes(std::string_view text) {
    constexpr std::size_t longest = 80;
    std::size_t end = std::min(text.size(), longest);
    while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) {
        ++end;  // not within a letter
    }
    return fmt::format("'{}{}'", printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

std::string format_count(std::int64_t count) {
    return fmt::format("{}{}", count < 0 ? "-" : "",
                       fmt::group_digits(static_cast<std::uint64_t>(std::abs(count))));
}

std::string joined_at_most(std::span<const std::string> items, std::size_t max,
                           std::string_view separator) {
    if (items.size() <= max) {
        return joined(items, separator);
    }
    return fmt::format("{}{}and {} more", joined(items.first(max), separator),
                       separator == ", " ? " " : separator,
                       format_count(std::ssize(items.subspan(max))));
}

void Examples::add(std::string item) {
    if (++count_ <= max_) {
        first_.push_back(std::move(item));
    }
}

std::string Examples::text() const {
    return joined(first_, ", ") +
           (count_ > max_ ? fmt::format(" and {} more", format_count(count_ - max_)) : "");
}

namespace {

/// Most cells of a table. Both operands are exact, so the quotient is rounded as from_chars rounds,
/// in a third of its time.
std::optional<double> parse_short_decimal(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative ? 1 : 0);
    if (constexpr std::size_t exact_digits = 15;
        text.empty() || text.size() > exact_digits || text == ".") {
        return std::nullopt;
    }
    std::int64_t digits = 0;
    std::int64_t scale = 0;
    for (const char letter : text) {
        if (letter >= '0' && letter <= '9') {
            digits = 10 * digits + (letter - '0');
            scale *= 10;
        } else if (letter == '.' && scale == 0) {
            scale = 1;
        } else {
            return std::nullopt;
        }
    }
    const double size =
        static_cast<double>(digits) / static_cast<double>(std::max<std::int64_t>(scale, 1));
    return is_negative ? -size : size;
}

}  // namespace

std::optional<double> parse_finite(std::string_view text) {
    if (const std::optional<double> number = parse_short_decimal(text)) {
        return number;
    }
    double number = 0;
    const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number);
    return failure == std::errc{} && rest == text.end() && std::isfinite(number)
               ? std::optional(number)
               : std::nullopt;
}

std::string format_quantity(double amount) {
    constexpr std::array prefixes{"", " k", " M", " G", " T", " P"};
    std::size_t prefix = 0;
    for (; amount >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) {
        amount /= 1000;
    }
    return fmt::format("{:.3g}{}", amount, prefixes.at(prefix));
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_duration(double seconds) {
    const std::int64_t whole = std::llround(seconds);
    if (whole < 3600) {
        return fmt::format("{}:{:02}", whole / 60, whole % 60);
    }
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string_view>& known) {
    std::string message = fmt::format("unknown {} {}", what, in_quotes(name));
    if (!known.empty()) {
        const std::string typed = lower_case(name);
        const auto nearest = std::ranges::min_element(
            known, {}, [&](std::string_view other) { return edit_distance(typed, other); });
        message += fmt::format("; did you mean {}?", in_quotes(*nearest));
    }
    return message;
}

}  // namespace tidemark
