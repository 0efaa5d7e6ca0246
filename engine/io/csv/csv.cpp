#include "engine/io/csv/csv.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/io/csv/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Spreadsheets pad with no-break spaces too.
std::string_view without_blanks(std::string_view cell) {
    constexpr std::string_view no_break = "\u00a0";
    const auto is_plain = [](unsigned char letter) { return letter > ' ' && letter < 0x80; };
    if (!cell.empty() && is_plain(cell.front()) && is_plain(cell.back())) {
        return cell;
    }
    for (cell = trimmed(cell); cell.starts_with(no_break) || cell.ends_with(no_break);
         cell = trimmed(cell)) {
        cell = cell.substr(cell.starts_with(no_break) ? no_break.size() : 0,
                           cell.size() - no_break.size());
    }
    return cell;
}

constexpr Bytes max_record_bytes = 256 * mebibyte;

/// libcsv will not do: after `"Big" Joe` it joins the rows up to the next quote into one cell, and
/// its strict mode refuses `5" nail`. Spreadsheets and pandas read both.
class RecordSplitter {
public:
    RecordSplitter(const Spool& text, char delimiter, Bytes max_in_memory)
        : text_(text), records_(max_in_memory), delimiter_(delimiter) {
        refill();
    }

    Records split() && {
        while (!is_at_end()) {
            read_record();
        }
        return std::move(records_);
    }

private:
    /// At the end, a line feed.
    char letter() const { return window_[place_]; }
    bool is_at_end() const { return start_ + place_ >= text_.size(); }
    void advance() {
        if (++place_ == std::ssize(window_)) {
            refill();
        }
    }
    void refill() {
        start_ += std::exchange(place_, 0);
        window_ = is_at_end() ? "\n" : text_.text(start_, 64 * kibibyte);
        if (std::ssize(cells_) > max_record_bytes) {
            reject("line {}: is longer than {}, or has a quote that never closes", first_line_,
                   format_bytes(max_record_bytes));
        }
    }
    void take_letter() {
        cells_.push_back(letter());
        advance();
    }

    void read_record() {
        Record record{.line = first_line_ = line_};
        cells_.clear();
        for (bool goes_on = true; goes_on;) {
            if (constexpr std::uint32_t max_cells = 1'000'000; ++record.width > max_cells) {
                reject("line {}: has more than {} cells", record.line, format_count(max_cells));
            }
            record.used_width = read_cell() ? record.width : record.used_width;
            goes_on = pass_delimiter();
            cells_.push_back('\0');
        }
        if (record.used_width > 0) {
            records_.add(record, cells_);
        } else if (record.width > 1) {
            records_.gap_lines.push_back(record.line);
        }
    }

    /// Returns whether it holds anything.
    bool read_cell() {
        const std::size_t start = cells_.size();
        pass_blanks();
        if (letter() == '"') {
            read_quoted();
        }
        while (!is_delimiter(letter()) && letter() != '\n') {
            take_letter();
        }
        const std::string_view padded = std::string_view(cells_).substr(start);
        const std::string_view cell = without_blanks(padded);
        if (cell.size() < padded.size()) {
            std::char_traits<char>::move(&cells_[start], cell.data(), cell.size());
            cells_.resize(start + cell.size());
        }
        return !cell.empty();
    }

    void read_quoted() {
        const std::int64_t opening_line = line_;
        for (advance(); !is_at_end(); take_letter()) {
            line_ += letter() == '\n' ? 1 : 0;
            // Two quotes stand for one.
            if (letter() == '"') {
                advance();
                if (letter() != '"') {
                    return;
                }
            }
        }
        records_.open_quote_line = opening_line;
    }

    /// Or the line's end, and then returns false.
    bool pass_delimiter() {
        if (delimiter_ == ' ') {
            pass_blanks();
        }
        const bool ends_line = letter() == '\n';
        line_ += ends_line ? 1 : 0;
        if (ends_line || delimiter_ != ' ') {
            advance();
        }
        return !ends_line;
    }

    void pass_blanks() {
        while (letter() == ' ' || (delimiter_ == ' ' && letter() == '\t')) {
            advance();
        }
    }

    bool is_delimiter(char found) const {
        return found == delimiter_ || (delimiter_ == ' ' && found == '\t');
    }

    const Spool& text_;
    Records records_;
    char delimiter_;
    /// The text from `start_` on.
    std::string window_;
    Bytes start_ = 0;
    Bytes place_ = 0;
    std::int64_t line_ = 1;
    /// Of the record in hand.
    std::int64_t first_line_ = 1;
    std::string cells_;
};

/// Some hundred lines, or a few long ones, without the comments among them.
std::string first_lines(std::string_view text) {
    std::string lines;
    std::string comments;
    for (int count = 0; !text.empty() && count < 100 && (count < 8 || lines.size() < 100'000);) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
        const bool is_comment = line.starts_with('#');
        if (!is_comment || comments.size() < 100'000) {
            (is_comment ? comments : lines).append(line).append("\n");
        }
        count += is_comment || line.empty() ? 0 : 1;
    }
    // Every row may start with a colour or a rank.
    return std::ranges::count(lines, '\n') < 3 ? lines + comments : lines;
}

/// What a delimiter makes of some lines.
struct Cut {
    char delimiter;
    /// How many records have the commonest number of cells, if that is more than one.
    std::int64_t even_records = 0;
    double share_of_numbers = 0;
};

Cut cut_by(char delimiter, const Spool& lines) {
    const Records records = split_records(lines, delimiter, 2 * lines.size() + least_data_share);
    Cut cut{delimiter};
    std::map<std::size_t, std::int64_t> by_width;
    double filled = 0;
    double numbers = 0;
    for (const Record& record : records.list) {
        cut.even_records =
            std::max(cut.even_records, record.width > 1 ? ++by_width[record.width] : 0);
        const OwnedCells cells = records.cells(record);
        for (const std::string_view cell : *cells) {
            filled += cell.empty() ? 0 : 1;
            numbers += looks_numeric(cell) ? 1 : 0;
        }
    }
    cut.share_of_numbers = numbers / std::max(filled, 1.0);
    return cut;
}

}  // namespace

OwnedCells::OwnedCells(std::vector<char> text) : text_(std::move(text)) {
    cells_.reserve(std::ranges::count(text_, '\0'));
    for (std::size_t start = 0; start < text_.size(); start += cells_.back().size() + 1) {
        cells_.emplace_back(&text_[start]);
    }
}

void Records::add(Record record, std::string_view cells) {
    record.offset = text.size();
    record.size = static_cast<std::uint32_t>(cells.size());
    record.first_letter = cells.front();
    text.append(cells);
    list.push_back(record);
}

OwnedCells Records::cells(const Record& record) const {
    std::vector<char> own(record.size);
    text.read(record.offset, std::span(own));
    return OwnedCells(std::move(own));
}

Records split_records(const Spool& text, char delimiter, Bytes max_in_memory) {
    return RecordSplitter(text, delimiter, max_in_memory).split();
}

char find_delimiter(const Spool& whole) {
    std::string text = whole.text(0, mebibyte);
    if (std::ranges::count(text, '\n') < 8) {
        text = whole.text(0, 64 * mebibyte);
    }
    // Excel's hint.
    if (text.starts_with("sep=") && text.find_first_of(",;\t| :", 4) == 4) {
        return text[4];
    }
    Spool lines(std::ssize(text) + 1);
    lines.append(first_lines(text));
    // The comma is last, because it is also found in numbers and in prose.
    Cut best = std::ranges::max(
        {cut_by('\t', lines), cut_by(';', lines), cut_by('|', lines), cut_by(',', lines)}, {},
        &Cut::even_records);
    best.delimiter = best.even_records == 0 ? ',' : best.delimiter;
    // Spaces are in prose too, so they must do better: cut far more evenly, or leave more numbers.
    const Cut spaces = cut_by(' ', lines);
    const bool cuts_better = spaces.even_records > std::max<std::int64_t>(2 * best.even_records, 1);
    const bool leaves_numbers =
        spaces.even_records > best.even_records && spaces.share_of_numbers > best.share_of_numbers;
    return cuts_better || leaves_numbers ? ' ' : best.delimiter;
}

std::string format_text_cell(std::string_view text) {
    const bool is_formula = text.find_first_of("=+-@\t\r") == 0 &&
                            !parse_finite(text.substr(text.starts_with('+') ? 1 : 0));
    std::string cell = is_formula ? "'" : "";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell.find_first_of(",;\"\r\n\t") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace tidemark
