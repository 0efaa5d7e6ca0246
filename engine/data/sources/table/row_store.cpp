#include "engine/data/sources/table/row_store.h"

#include <algorithm>

namespace tidemark {

RowStore::RowStore(std::int64_t rows, std::size_t columns, Bytes max_in_memory)
    : rows_(rows),
      columns_(static_cast<std::int64_t>(columns)),
      group_(std::max<std::int64_t>(2 * mebibyte / bytes_for<double>(columns_ + 1), 16)),
      values_(max_in_memory, bytes_for<double>(rows_ * columns_)) {}

void RowStore::write_column(std::size_t column, const SpooledVector<double>& values) {
    std::vector<double> part;
    for (std::int64_t first = 0; first < rows_; first += group_) {
        const std::int64_t count = std::min(group_, rows_ - first);
        part.resize(count);
        values.read(first, part);
        values_.write(first * columns_ + static_cast<std::int64_t>(column) * count,
                      std::span(part));
    }
}

void RowStore::finish() {
    std::vector<double> by_column;
    std::vector<double> by_row;
    for (std::int64_t first = 0; first < rows_; first += group_) {
        const std::int64_t count = std::min(group_, rows_ - first);
        by_column.resize(count * columns_);
        by_row.resize(by_column.size());
        values_.read(first * columns_, std::span(by_column));
        for (std::int64_t row = 0; row < count; ++row) {
            for (std::int64_t column = 0; column < columns_; ++column) {
                by_row[row * columns_ + column] = by_column[column * count + row];
            }
        }
        values_.write(first * columns_, std::span(by_row));
    }
}

std::vector<double> RowStore::row(std::int64_t number) const {
    std::vector<double> values(columns_);
    values_.read(number * columns_, std::span(values));
    return values;
}

}  // namespace tidemark
