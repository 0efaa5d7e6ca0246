#pragma once

#include "engine/data/sources/table/categories.h"

namespace tidemark {

// A column that names rows says nothing of other rows, and yet a network learns from it wherever
// names were handed out in some order.

/// "id", "patient_id", "caseNo", and what pandas and R call their index.
bool is_called_id(std::string_view heading);

/// Text that hardly repeats.
bool are_names(const CellCounts& counts, std::string_view heading);

/// Whole numbers that hardly repeat under a heading that says they are ids.
bool are_stated_ids(const SpooledVector<double>& values, std::string_view heading);

/// Whole numbers that lie too close together to be all different by chance, and that are not called
/// a time.
bool are_serial_numbers(const SpooledVector<double>& values, std::string_view heading);

/// False at the first fraction or early repeat, which spares reading most columns for the test
/// above.
bool may_be_serial(const ColumnCells& cells);

}  // namespace tidemark
