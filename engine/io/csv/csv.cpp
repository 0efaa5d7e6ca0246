#include "engine/io/csv/csv.h"

#include <algorithm>
#include <map>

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

/// Rewrites the text as it reads it. A cell never grows, so writing stays behind reading.
///
/// libcsv will not do: after `"Big" Joe` it joins the rows up to the next quote into one cell, and
/// its strict mode refuses `5" nail`. Spreadsheets and pandas read both.
class RecordSplitter {
public:
    RecordSplitter(std::string text, char delimiter)
        : records_{std::move(text)}, delimiter_(delimiter) {
        text_.push_back('\n');
    }

    Records split() && {
        while (from_ < text_.size()) {
            read_record();
        }
        text_.resize(to_);
        return std::move(records_);
    }

private:
    void read_record() {
        Record record{to_, line_};
        for (bool goes_on = true; goes_on;) {
            if (constexpr std::uint32_t max_cells = 1'000'000; ++record.width > max_cells) {
                reject("line {}: has more than {} cells", record.line, format_count(max_cells));
            }
            const std::string_view cell = read_cell();
            record.used_width = cell.empty() ? record.used_width : record.width;
            goes_on = pass_delimiter();
            text_[to_++] = '\0';
        }
        if (record.used_width > 0) {
            records_.list.push_back(record);
        } else {
            to_ = record.offset;
            if (record.width > 1) {
                records_.gap_lines.push_back(record.line);
            }
        }
    }

    std::string_view read_cell() {
        const std::size_t start = to_;
        pass_blanks();
        if (text_[from_] == '"') {
            read_quoted();
        }
        while (!is_delimiter(text_[from_]) && !is_at_line_end()) {
            text_[to_++] = text_[from_++];
        }
        const std::string_view cell = without_blanks({&text_[start], to_ - start});
        if (cell.data() != &text_[start]) {
            std::char_traits<char>::move(&text_[start], cell.data(), cell.size());
        }
        to_ = start + cell.size();
        return {&text_[start], cell.size()};
    }

    void read_quoted() {
        const std::int64_t first_line = line_;
        for (++from_; from_ + 1 < text_.size();) {
            if (is_at_line_end()) {
                pass_line_end();
                text_[to_++] = '\n';
                continue;
            }
            // Two quotes stand for one.
            if (text_[from_] == '"') {
                ++from_;
                if (text_[from_] != '"') {
                    return;
                }
            }
            text_[to_++] = text_[from_++];
        }
        from_ = text_.size() - 1;
        records_.open_quote_line = first_line;
    }

    /// Or the line's end, and then returns false.
    bool pass_delimiter() {
        if (delimiter_ == ' ') {
            pass_blanks();
        }
        if (is_at_line_end()) {
            pass_line_end();
            return false;
        }
        from_ += delimiter_ == ' ' ? 0 : 1;
        return true;
    }

    void pass_blanks() {
        while (text_[from_] == ' ' || (delimiter_ == ' ' && text_[from_] == '\t')) {
            ++from_;
        }
    }

    void pass_line_end() {
        from_ += text_[from_] == '\r' && text_[from_ + 1] == '\n' ? 2 : 1;
        ++line_;
    }

    bool is_delimiter(char letter) const {
        return letter == delimiter_ || (delimiter_ == ' ' && letter == '\t');
    }
    bool is_at_line_end() const { return text_[from_] == '\n' || text_[from_] == '\r'; }

    Records records_;
    std::string& text_ = records_.text;
    char delimiter_;
    std::size_t from_ = 0;
    std::size_t to_ = 0;
    std::int64_t line_ = 1;
};

/// Some hundred lines, or a few long ones, without the comments among them.
std::string first_lines(std::string_view text) {
    std::string lines;
    std::string comments;
    for (int count = 0; !text.empty() && count < 100 && (count < 8 || lines.size() < 100'000);) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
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

Cut cut_by(char delimiter, const std::string& lines) {
    const Records records = split_records(lines, delimiter);
    Cut cut{delimiter};
    std::map<std::size_t, std::int64_t> by_width;
    double filled = 0;
    double numbers = 0;
    for (const Record& record : records.list) {
        cut.even_records =
            std::max(cut.even_records, record.width > 1 ? ++by_width[record.width] : 0);
        for (const std::string_view cell : records.cells(record)) {
            filled += cell.empty() ? 0 : 1;
            numbers += looks_numeric(cell) ? 1 : 0;
        }
    }
    cut.share_of_numbers = numbers / std::max(filled, 1.0);
    return cut;
}

}  // namespace

Cells Records::cells(const Record& record) const {
    Cells found;
    for (const char* next = &text[record.offset]; found.size() < record.width;) {
        next += found.emplace_back(next).size() + 1;
    }
    return found;
}

Records split_records(std::string text, char delimiter) {
    return RecordSplitter(std::move(text), delimiter).split();
}

char find_delimiter(std::string_view text) {
    // Excel's hint.
    if (text.starts_with("sep=") && text.find_first_of(",;\t| :", 4) == 4) {
        return text[4];
    }
    const std::string lines = first_lines(text);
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
