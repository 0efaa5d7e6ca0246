#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
/// The parts between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The items, each turned into text by `describe`, with `separator` between them.
template <class Items, class Describe>
std::string joined(const Items& items, std::string_view separator, const Describe& describe) {
    std::string text;
    std::string_view gap;
    for (const auto& item : items) {
        text.append(gap).append(describe(item));
        gap = separator;
    }
    return text;
}

template <class Items>
std::string joined(const Items& items, std::string_view separator) {
    return joined(items, separator, [](std::string_view item) { return item; });
}

/// With each control character written as an escape, such as \n or \x1b, so that a terminal shows
/// it and does not obey it.
std::string printable(std::string_view text);

/// A user's text as a message shows it: printable, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// "1,204".
std::string format_count(std::int64_t count);

/// The first few items, and then "and 1,204 more".
std::string joined_at_most(std::span<const std::string> items, std::size_t max,
                           std::string_view separator);

/// The same with commas, for items that may be too many to keep.
class Examples {
public:
    explicit Examples(std::int64_t max) : max_(max) {}

    void add(std::string item);
    bool empty() const { return count_ == 0; }
    std::string text() const;

private:
    std::int64_t max_;
    std::int64_t count_ = 0;
    std::vector<std::string> first_;
};

/// Empty unless the whole text is a finite number.
std::optional<double> parse_finite(std::string_view text);

/// "412", "3.61 M", "92.4 G".
std::string format_quantity(double amount);

/// "1 sample", "1,204 samples".
std::string counted(std::int64_t count, std::string_view noun);

/// "0:48", "1:02:03".
std::string format_duration(double seconds);

/// "unknown property 'kernal'; did you mean 'kernel'?"
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string_view>& known);

}  // namespace tidemark
