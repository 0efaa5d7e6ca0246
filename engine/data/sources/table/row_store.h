#pragma once

#include "engine/support/spool.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// A matrix that is written column by column, and then read row by row, in memory or on disk.
class RowStore {
public:
    RowStore(std::int64_t rows, std::size_t columns, Bytes max_in_memory);

    void write_column(std::size_t column, const SpooledVector<double>& values);
    /// Between the last of those and the first of these.
    void finish();
    std::vector<double> row(std::int64_t number) const;

private:
    std::int64_t rows_;
    std::int64_t columns_;
    /// The rows lie in groups of this many. Until finish(), each group lies column by column.
    std::int64_t group_;
    Spool values_;
};

}  // namespace tidemark
