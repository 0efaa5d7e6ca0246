#pragma once

#include <functional>

#include "engine/data/sources/table/column_profile.h"
#include "engine/data/sources/table/raw_table.h"
#include "engine/support/text.h"

namespace tidemark {

/// One column's cells as numbers.
struct ColumnValues {
    /// For each row: its number, its days or its category's place. NaN where there is none.
    SpooledVector<double> values;
    /// Those cells that are no category of the model's, in quotes, each once.
    Examples unknown{5};
};

/// Is told of a row that cannot be read, and why.
using FaultSink = std::function<void(std::int64_t row, std::string_view cause)>;

ColumnValues read_column(const Column& column, const ColumnCells& cells,
                         const FaultSink& on_fault = {});

/// Settles how a sheet's columns are spelled.
class TableProfile {
public:
    /// Both must outlive it.
    TableProfile(const RawTable& raw, const DataSettings& settings);

    const ColumnProfile& profile(std::size_t place) const { return profiles_.at(place); }
    /// Whether any column of numbers spells out a gap, as R does with NA.
    bool spells_out_gaps() const;

    /// For a column of numbers or times. What is stated holds; else what the column shows; else
    /// what the whole file does; else what was `trained` on. Throws an InputError if a cell is left
    /// with two readings.
    Spelling find_spelling(std::size_t place, ColumnType type, const Spelling* trained) const;

private:
    std::optional<char> find_decimal_mark(std::size_t place, const Spelling* trained) const;
    std::optional<DateOrder> find_date_order(std::size_t place, const Spelling* trained) const;
    std::string point_at(std::size_t place, std::int64_t row) const;

    const RawTable& raw_;
    const DataSettings& settings_;
    std::vector<ColumnProfile> profiles_;
    /// Of all columns together.
    Votes marks_;
    Votes orders_;
};

}  // namespace tidemark
