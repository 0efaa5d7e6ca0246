#include "engine/data/sources/table/cell_time.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr double seconds_a_day = 86'400;

/// One of the fields of a date.
struct DatePart {
    int value = 0;
    /// 0 for a month's name.
    std::size_t digits = 0;
};

std::string_view take_any_of(std::string_view& text, std::string_view letters) {
    const std::string_view run = text.substr(0, text.find_first_not_of(letters));
    text.remove_prefix(run.size());
    return run;
}

std::string_view take_word(std::string_view& text) {
    return take_any_of(text, "abcdefghijklmnopqrstuvwxyz");
}

DatePart take_number(std::string_view& text) {
    const std::string_view digits = take_any_of(text, "0123456789");
    DatePart part{.digits = digits.size()};
    std::from_chars(digits.begin(), digits.end(), part.value);
    return part;
}

/// From 1, of the name that a word is or begins; 0 for none.
int number_among(std::span<const std::string_view> names, std::string_view word) {
    const auto found = std::ranges::find_if(
        names, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
    return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

/// The seconds that a zone such as "z" or "+01:00" is ahead of UTC.
std::optional<double> parse_zone(std::string_view text) {
    if (const std::string_view name = take_word(text);
        !name.empty() && name != "z" && name != "utc" && name != "gmt") {
        return std::nullopt;
    }
    const std::string_view sign = take_any_of(text, "+-");
    const DatePart first = take_number(text);
    take_any_of(text, ":");
    const int minutes = first.digits == 4 ? first.value / 100 * 60 + first.value % 100
                                          : first.value % 100 * 60 + take_number(text).value % 100;
    if (!text.empty() || sign.empty() != (first.digits == 0)) {
        return std::nullopt;
    }
    return (sign == "-" ? -60.0 : 60.0) * minutes;
}

/// In seconds.
std::optional<double> parse_clock(std::string_view text) {
    const DatePart hours = take_number(text);
    take_any_of(text, ":");
    const DatePart minutes = take_number(text);
    const std::optional<double> seconds =
        take_any_of(text, ":").empty() ? 0 : parse_finite(take_any_of(text, "0123456789."));
    take_any_of(text, " ");
    int hour = hours.value;
    if (text.starts_with("am") || text.starts_with("pm")) {
        hour = hour % 12 + (take_word(text) == "pm" ? 12 : 0);
    }
    const std::optional<double> zone = parse_zone(trimmed(text));
    if (hours.digits == 0 || hours.digits > 2 || hours.value > 24 || minutes.digits != 2 ||
        minutes.value > 59 || !seconds || *seconds > 61 || !zone) {
        return std::nullopt;
    }
    return 3600.0 * hour + 60.0 * minutes.value + *seconds - *zone;
}

/// Empty if there is anything but numbers, a month's name, a weekday and what parts them.
std::vector<DatePart> split_date(std::string_view text) {
    constexpr std::array<std::string_view, 12> months{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    constexpr std::array<std::string_view, 7> weekdays{
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    constexpr std::array<std::string_view, 5> endings{"st", "nd", "rd", "th", "t"};
    std::vector<DatePart> parts;
    for (; !text.empty(); take_any_of(text, " -/.,")) {
        if (const DatePart number = take_number(text); number.digits > 0) {
            parts.push_back(number);
        } else if (const std::string_view word = take_word(text); number_among(months, word) > 0) {
            parts.push_back({number_among(months, word)});
        } else if (number_among(weekdays, word) == 0 && std::ranges::count(endings, word) == 0) {
            return {};
        }
    }
    return parts;
}

std::optional<double> days_of(DatePart year, DatePart month, DatePart day) {
    // As POSIX reads two digits.
    const int century = year.value < 69 ? 2000 : 1900;
    const int whole_year = year.digits == 2 ? century + year.value : year.value;
    if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits > 2 ||
        day.digits == 0 || whole_year < 1000 || whole_year > 2999) {
        return std::nullopt;
    }
    const auto date = std::chrono::year(whole_year) / month.value / day.value;
    return date.ok() ? std::optional<double>(std::chrono::sys_days(date).time_since_epoch().count())
                     : std::nullopt;
}

std::optional<double> parse_date(std::string_view text, DateOrder order) {
    const std::vector<DatePart> parts = split_date(text);
    constexpr DatePart first_day{1, 1};
    if (parts.size() == 2 && parts[0].digits == 0) {
        return days_of(parts[1], parts[0], first_day);
    }
    if (parts.size() == 2 && text.find_first_of("-/") != std::string_view::npos) {
        const bool starts_with_year = parts[0].digits == 4;
        const DatePart& year = parts[starts_with_year ? 0 : 1];
        return year.digits == 4 ? days_of(year, parts[starts_with_year ? 1 : 0], first_day)
                                : std::nullopt;
    }
    const bool has_name = std::ranges::count(parts, 0U, &DatePart::digits) > 0;
    if (parts.size() != 3 || (!has_name && text.find_first_of("-/.") == std::string_view::npos)) {
        return std::nullopt;
    }
    if (parts[0].digits == 4) {
        return days_of(parts[0], parts[1], parts[2]);
    }
    // Nobody who puts the month first writes dots.
    const bool is_month_first =
        has_name ? parts[0].digits == 0
                 : order == DateOrder::month_first && text.find('.') == std::string_view::npos;
    return days_of(parts[2], parts[is_month_first ? 0 : 1], parts[is_month_first ? 1 : 0]);
}

}  // namespace

std::optional<double> parse_time(std::string_view cell, DateOrder order) {
    if (constexpr std::size_t longest_time = 64; cell.size() < 4 || cell.size() > longest_time) {
        return std::nullopt;
    }
    const std::string lower = lower_case(cell);
    const std::string_view text = lower;
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) {
        return parse_date(text, order);
    }
    const std::size_t clock = text.substr(0, colon).find_last_not_of("0123456789") + 1;
    const std::optional<double> days = clock == 0 ? 0 : parse_date(text.substr(0, clock), order);
    const std::optional<double> seconds = parse_clock(text.substr(clock));
    return days && seconds ? std::optional(*days + *seconds / seconds_a_day) : std::nullopt;
}

}  // namespace tidemark
