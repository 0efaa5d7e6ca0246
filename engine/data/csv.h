#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

// Delimited text, after RFC 4180 and as spreadsheets bend it.

/// Whether a file that starts with these bytes may be text, in UTF-8 or with a byte order mark.
bool may_be_text(std::string_view start);
/// As UTF-8, without a byte order mark. Throws an InputError that names the line if it is not text.
std::string decode_text(std::string_view bytes);

/// Where in a text a record starts.
struct TextPlace {
    std::size_t offset = 0;
    /// From 1.
    std::int64_t line = 1;
};

struct Record {
    TextPlace place;
    /// Without their quotes and the blanks around them.
    std::vector<std::string> cells;
};

class RecordReader {
public:
    RecordReader(std::string_view text, char delimiter, TextPlace start = {})
        : text_(text), delimiter_(delimiter), place_(start) {}

    /// The next that is not blank; empty at the end. Throws an InputError for a quote left open.
    std::optional<Record> next();

private:
    std::string read_cell();
    std::string read_quoted();
    /// Steps over a line's end, if that is next.
    bool pass_line_end();

    std::string_view text_;
    char delimiter_;
    TextPlace place_;
};

/// Comma, semicolon, tab or bar: whichever cuts the first records most evenly.
char find_delimiter(std::string_view text);

/// A cell for a comma-separated file. Text that a spreadsheet would run as a formula gets an
/// apostrophe before it.
std::string format_text_cell(std::string_view text);

}  // namespace tidemark
