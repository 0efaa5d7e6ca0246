#include "engine/support/bytes.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "engine/support/text.h"

namespace tidemark {

namespace {

std::string format_in_units(Bytes size, bool rounds_up) {
    if (size < kibibyte) {
        return fmt::format("{} B", size);
    }
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
    double amount = static_cast<double>(size) / kibibyte;
    std::size_t unit = 0;
    for (; amount >= kibibyte && unit + 1 < units.size(); ++unit) {
        amount /= kibibyte;
    }
    if (rounds_up) {
        // A tenth of a GiB would be too coarse.
        const int digits = unit > 1 ? 2 : 1;
        const double scale = std::pow(10, digits);
        return fmt::format("{:.{}f} {}", std::ceil(amount * scale) / scale, digits, units[unit]);
    }
    return fmt::format("{:.1f} {}", amount, units[unit]);
}

}  // namespace

std::string format_bytes(Bytes size) {
    return format_in_units(size, false);
}

std::string format_bytes_up(Bytes size) {
    return format_in_units(size, true);
}

std::optional<Bytes> parse_bytes(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, Bytes>, 10> units{{
        {"", 1},
        {"b", 1},
        {"kib", kibibyte},
        {"mib", mebibyte},
        {"gib", gibibyte},
        {"tib", 1024 * gibibyte},
        {"kb", 1'000},
        {"mb", 1'000'000},
        {"gb", 1'000'000'000},
        {"tb", 1'000'000'000'000},
    }};
    text = trimmed(text);
    double amount = 0;
    const auto [rest, failure] = std::from_chars(text.begin(), text.end(), amount);
    if (failure != std::errc{}) {
        return std::nullopt;
    }
    const std::string suffix = lower_case(trimmed({rest, text.end()}));
    for (const auto& [name, factor] : units) {
        const double size = amount * static_cast<double>(factor);
        if (suffix == name && size >= 1 && size < 1e18) {
            return static_cast<Bytes>(size);
        }
    }
    return std::nullopt;
}

}  // namespace tidemark
