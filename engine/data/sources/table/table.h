#pragma once

#include "engine/data/source.h"
#include "engine/data/sources/table/raw_table.h"

namespace tidemark {

/// Takes the rows of totals off a table's end, and returns a note on each.
std::vector<std::string> drop_footer(RawTable& raw, std::optional<std::int64_t> stated);

/// A column of numbers or times is one input, which is NaN in a gap, and one of categories is an
/// input for each. With a `column`, or for a target alone, it reads no inputs. Errors name the
/// line, but not the file.
Source read_columns(const RawTable& raw, const DataSettings& settings, bool needs_targets);

}  // namespace tidemark
