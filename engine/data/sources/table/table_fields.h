#pragma once

#include "engine/data/source.h"

namespace tidemark {

/// A table of delimited text or JSON lines, with its columns dealt out to the model's inputs and
/// outputs. An input of tokens takes a column of text, one for images a column that names their
/// files, and any other the columns that are left. Errors name the line, but not the file.
Source read_table_fields(const DataSettings& settings, bool has_targets);

}  // namespace tidemark
