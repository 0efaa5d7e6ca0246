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
    /// Its categories are the classes that occur, in a column of numbers too.
    std::optional<Placed> target;
    /// The place of a column that names the rows.
    std::optional<std::size_t> id;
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
