#pragma once

#include <optional>
#include <string_view>

namespace tidemark {

/// Whether a cell says that its value is not known: it is empty, "NA", "NaN", "?" or the like.
bool is_missing_cell(std::string_view cell);

/// A finite number with that decimal mark, '.' or ','. It may have its thousands set apart, a
/// currency's sign, a per cent sign (which divides it by 100), or an accountant's brackets.
std::optional<double> parse_cell_number(std::string_view cell, char decimal_mark);

}  // namespace tidemark
