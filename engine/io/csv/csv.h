#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/spool.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

// Delimited text, after RFC 4180 and as spreadsheets bend it.

/// Without their quotes and the blanks around them.
using Cells = std::vector<std::string_view>;

/// Cells with the text that they lie in.
class OwnedCells {
public:
    /// Each cell of the text is ended by a zero byte.
    explicit OwnedCells(std::vector<char> text = {});
    OwnedCells(OwnedCells&&) = default;
    OwnedCells& operator=(OwnedCells&&) = default;

    const Cells& operator*() const { return cells_; }
    const Cells* operator->() const { return &cells_; }

private:
    std::vector<char> text_;
    Cells cells_;
};

struct Record {
    /// Of its cells, in the text of its Records.
    Bytes offset = 0;
    /// From 1.
    std::int64_t line = 1;
    std::uint32_t size = 0;
    std::uint32_t width = 0;
    /// Without the empty cells at its end.
    std::uint32_t used_width = 0;
    char first_letter = 0;
};

struct Records {
    /// `share` is a data_share().
    explicit Records(Bytes share) : text(share), list(share), gap_lines(share) {}

    /// The cells one after the other, each ended by a zero byte.
    Spool text;
    /// Those that are not blank.
    SpooledVector<Record> list;
    /// Those of the blank ones that have delimiters, and so may be rows of nothing but gaps.
    SpooledVector<std::int64_t> gap_lines;
    /// Of a quote that never closes; else 0.
    std::int64_t open_quote_line = 0;

    /// Of a record whose line and widths are set.
    void add(Record record, std::string_view cells);
    OwnedCells cells(const Record& record) const;
};

// The text is a TextFile's.

/// With a space as the delimiter, a run of blanks is one.
Records split_records(const Spool& text, char delimiter, Bytes max_in_memory);

/// Whichever cuts the first records most evenly.
char find_delimiter(const Spool& whole);

/// A cell for a comma-separated file. Text that a spreadsheet would run as a formula gets an
/// apostrophe before it.
std::string format_text_cell(std::string_view text);

}  // namespace tidemark
