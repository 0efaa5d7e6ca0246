#pragma once

#include <optional>

#include "engine/io/csv/csv.h"

namespace tidemark {

/// Where a table starts among its file's records.
struct TableStart {
    /// Empty if the columns have no names.
    std::optional<std::int64_t> header;
    std::int64_t first_row = 0;
    /// The commonest among the first records.
    std::size_t width = 0;
};

/// The name of a column that has none: "column 3", from 1.
std::string numbered_column(std::size_t place);

bool is_comment(const Cells& cells);

/// Passes over titles and comments. `line` is the header's, or 0 for none, if the user has said.
/// `described` are the columns of the table that a model was trained on, and `stated` any that the
/// settings name. Throws an InputError where a first row of numbers may as well be a header.
TableStart find_table_start(const Records& records, std::optional<std::int64_t> line,
                            const std::vector<std::string>& described,
                            const std::vector<std::string>& stated);

}  // namespace tidemark
