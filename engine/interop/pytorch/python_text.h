#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark::interop {

// Pieces of Python. Whatever a user typed passes through one of the first five.

std::string string_literal(std::string_view text);
/// For the end of a line; empty for no text.
std::string comment(std::string_view text);
/// A module's child under exactly this name, as `state_dict` needs: `self.stem`, or
/// `self._modules["3x3"]` for an id that is no attribute of its own.
std::string child_named(std::string_view id);
/// Names that are sure to be valid, and to hide nothing that the generated code uses.
std::string variable_name(std::string_view id);
std::string class_name(std::string_view id);

/// Empty arguments are left out.
std::string call(std::string_view function, std::vector<std::string> arguments);
/// "(2, 3)" or "(2,)".
std::string tuple_of(const Shape& sizes);
/// One number where all are the same, and else the tuple.
std::string per_axis(const Shape& sizes);
/// "stride=2", or empty where all have the default.
std::string keyword(std::string_view name, const Shape& sizes, std::int64_t fallback);
/// A line that assigns a list, or several where it is long.
std::string list_constant(std::string_view name, const std::vector<std::string>& items);
/// Each with this many levels before it, and a line break after.
std::string indented(const std::vector<std::string>& lines, int levels);

}  // namespace tidemark::interop
