#pragma once

#include <array>

#include "engine/data/sources/table/column_store.h"
#include "engine/model/data_description.h"

namespace tidemark {

/// Evidence for one of two ways to read cells: with a decimal point or a comma, or with the day or
/// the month first.
struct Votes {
    /// The cells that can be read only in that way.
    std::array<std::int64_t, 2> only{};
    /// The first cell that means one thing in one way and another in the other.
    std::optional<std::int64_t> doubtful_row;

    /// Returns whether the cell can be read at all.
    bool count(std::int64_t row, std::optional<double> first, std::optional<double> second);
    void include(const Votes& other);
    /// The way with more votes.
    std::optional<int> verdict() const;
};

/// What the cells of one column look like.
struct ColumnProfile {
    explicit ColumnProfile(const ColumnCells& cells);

    /// A few words among numbers are mistakes, and so is one word in place of many numbers.
    ColumnType type() const;
    /// Those that are no placeholders.
    std::int64_t filled() const { return numbers + times + words; }

    std::int64_t numbers = 0;
    std::int64_t times = 0;
    std::int64_t words = 0;
    /// Those that are spelled out, such as "NA".
    std::int64_t placeholders = 0;
    std::int64_t empty = 0;
    /// Of the points and commas, and of the day and the month first.
    Votes marks;
    Votes orders;
    /// What most numbers have, or the one currency that some have.
    std::string unit;
    /// Such as "1st" and "2nd", or "3A" and "3B".
    bool has_codes = false;
    bool has_stand_in_words = false;
};

}  // namespace tidemark
