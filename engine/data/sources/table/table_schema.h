#pragma once

#include "engine/data/sources/table/column_reader.h"

namespace tidemark {

/// What each column of a sheet is to the model.
struct TableSchema {
    struct Placed {
        Column column;
        /// In the sheet.
        std::size_t place = 0;
    };

    std::vector<Placed> inputs;
    /// A lone one's categories are the classes that occur, in a column of numbers too. Each of
    /// several is a number, or two categories that count as 0 and 1.
    std::vector<Placed> targets;
    /// The place of a column that names the rows.
    std::optional<std::size_t> id;
    /// That of a column whose equal cells stay on one side of the split.
    std::optional<std::size_t> group;
    /// What was decided, a sentence each.
    std::vector<std::string> notes;
};

// Both throw an InputError that names the column.

/// From the cells, as far as the settings leave it open.
TableSchema infer_schema(const RawTable& raw, const TableProfile& profile,
                         const DataSettings& settings, bool needs_targets);

/// Finds a trained model's columns by name. Only their spelling may differ.
TableSchema match_schema(const RawTable& raw, const TableProfile& profile,
                         const DataSettings& settings, const DataDescription& description,
                         bool needs_targets);

}  // namespace tidemark
