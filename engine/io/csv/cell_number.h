#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidemark {

/// Whether a cell is one of the ways to say that a number is not known: it is empty, "NA", "None",
/// "?" or the like. Among words, some of these are words.
bool is_placeholder(std::string_view cell);

struct Quantity {
    double value = 0;
    /// "kg", "$", "%"; or empty.
    std::string unit;
};

/// A finite number with that decimal mark, '.' or ','. It may have its thousands set apart, an
/// accountant's brackets, and a unit. A per cent sign divides it by 100.
std::optional<Quantity> parse_quantity(std::string_view cell, char decimal_mark);

/// With either mark.
bool looks_numeric(std::string_view cell);

/// Equal for "kg" and "Kg", and for "year" and "years".
std::string unit_key(std::string_view unit);

/// Whether a unit has a currency's sign in it.
bool is_currency(std::string_view unit);

}  // namespace tidemark
