#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

// Delimited text, after RFC 4180 and as spreadsheets bend it.

/// Without their quotes and the blanks around them.
using Cells = std::vector<std::string_view>;

struct Record {
    /// Of its first cell, in the text that split_records() leaves.
    std::size_t offset = 0;
    /// From 1.
    std::int64_t line = 1;
    std::uint32_t width = 0;
    /// Without the empty cells at its end.
    std::uint32_t used_width = 0;
};

struct Records {
    /// The cells one after the other, each ended by a zero byte.
    std::string text;
    /// Those that are not blank.
    std::vector<Record> list;
    /// Those of the blank ones that have delimiters, and so may be rows of nothing but gaps.
    std::vector<std::int64_t> gap_lines;
    /// Of a quote that never closes; else 0.
    std::int64_t open_quote_line = 0;

    Cells cells(const Record& record) const;
};

/// Works in the text's own memory. With a space as the delimiter, a run of blanks is one.
Records split_records(std::string text, char delimiter);

/// Whichever cuts the first records most evenly.
char find_delimiter(std::string_view text);

/// A cell for a comma-separated file. Text that a spreadsheet would run as a formula gets an
/// apostrophe before it.
std::string format_text_cell(std::string_view text);

}  // namespace tidemark
