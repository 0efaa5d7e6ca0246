#pragma once

#include <optional>
#include <string_view>

#include "engine/model/data_description.h"

namespace tidemark {

/// Days since 1970 in UTC, of a date with or without a time: "2024-01-31 13:45", "31 Jan 2024",
/// "1/31/24 1:45 PM", "2024-01". A time alone is its share of a day. `order` decides only where
/// both the day and the month are numbers before the year.
std::optional<double> parse_time(std::string_view cell, DateOrder order);

}  // namespace tidemark
