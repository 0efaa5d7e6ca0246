#pragma once

#include <iterator>

#include "engine/io/csv/csv.h"

namespace tidemark {

class ColumnCells;

/// A table's cells column by column, in memory or on disk.
class ColumnStore {
public:
    ColumnStore(std::size_t columns, Bytes share);

    /// Its cells are each ended by a zero byte. Those that it lacks are empty.
    void add_row(std::string_view row);
    /// After the last row, and before the first column is read.
    void flush();

private:
    friend class ColumnCells;

    std::string piece(std::int64_t block, std::size_t column) const;

    /// The rows lie in blocks, and a block has a piece for each column.
    Spool text_;
    SpooledVector<Bytes> piece_ends_;
    std::size_t columns_;
    Bytes block_size_;
    /// Of the block in hand.
    std::vector<std::string> pending_;
    Bytes pending_size_ = 0;
};

/// A view of a column's first cells, to be gone through in order. A cell lasts until the next.
class ColumnCells {
public:
    class Iterator {
    public:
        using value_type = std::string_view;
        using difference_type = std::int64_t;

        explicit Iterator(const ColumnCells& cells) : cells_(&cells) { find_cell(); }

        std::string_view operator*() const {
            return {&piece_[start_], std::min(end_ - start_, cells_->max_size_)};
        }
        Iterator& operator++() {
            ++row_;
            start_ = end_ + 1;
            find_cell();
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const { return row_ == cells_->rows_; }

    private:
        void find_cell() {
            if (row_ == cells_->rows_) {
                return;
            }
            if (start_ == piece_.size()) {
                piece_ = cells_->store_->piece(next_block_++, cells_->column_);
                start_ = 0;
            }
            // Cells are too short for strlen to pay.
            for (end_ = start_; piece_[end_] != '\0'; ++end_) {
            }
        }

        const ColumnCells* cells_;
        std::int64_t row_ = 0;
        std::int64_t next_block_ = 0;
        std::string piece_;
        std::size_t start_ = 0;
        std::size_t end_ = 0;
    };

    /// The store must outlive it. Cells are cut off at `max_size`.
    ColumnCells(const ColumnStore& store, std::size_t column, std::int64_t rows,
                std::size_t max_size)
        : store_(&store), column_(column), rows_(rows), max_size_(max_size) {}

    Iterator begin() const { return Iterator(*this); }
    static std::default_sentinel_t end() { return {}; }
    std::int64_t size() const { return rows_; }
    ColumnCells first(std::int64_t rows) const { return {*store_, column_, rows, max_size_}; }
    /// For the lists that are made from it.
    Bytes share() const { return store_->piece_ends_.share(); }

private:
    const ColumnStore* store_;
    std::size_t column_;
    std::int64_t rows_;
    std::size_t max_size_;
};

}  // namespace tidemark
