#pragma once

#include "engine/data/sources/table/raw_table.h"

namespace tidemark {

/// How many of a sheet's last rows are no samples, but totals, means and other statistics of the
/// rows above, or remarks. They are told by their arithmetic, so their labels' language is of no
/// concern.
std::int64_t count_footer_rows(const RawTable& raw);

}  // namespace tidemark
