#include "engine/data/csv.h"

#include <QStringDecoder>
#include <algorithm>
#include <map>

#include "engine/data/cell_number.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Spreadsheets pad with no-break spaces too.
std::string without_blanks(std::string_view cell) {
    constexpr std::string_view no_break = "\u00a0";
    for (cell = trimmed(cell); cell.starts_with(no_break) || cell.ends_with(no_break);
         cell = trimmed(cell)) {
        cell = cell.substr(cell.starts_with(no_break) ? no_break.size() : 0,
                           cell.size() - no_break.size());
    }
    return std::string(cell);
}

/// How many of the first records have the commonest number of cells, if that is more than one.
std::int64_t count_even_records(std::string_view text, char delimiter) {
    std::map<std::size_t, std::int64_t> by_width;
    RecordReader reader(text, delimiter);
    std::int64_t most = 0;
    try {
        for (int left = 100; left > 0; --left) {
            const std::optional<Record> record = reader.next();
            if (record && record->cells.size() > 1) {
                most = std::max(most, ++by_width[record->cells.size()]);
            }
        }
    } catch (const InputError&) {
        return most;  // an open quote is reported once the delimiter is known
    }
    return most;
}

}  // namespace

bool may_be_text(std::string_view start) {
    return QStringConverter::encodingForData(QByteArrayView(start)) ||
           start.find('\0') == std::string_view::npos;
}

std::string decode_text(std::string_view bytes) {
    const QByteArrayView view(bytes);
    QStringDecoder decoder(QStringConverter::encodingForData(view).value_or(QStringConverter::Utf8),
                           QStringConverter::Flag::Stateless);
    const QString text = decoder(view);
    if (decoder.hasError()) {
        reject("line {}: is not UTF-8 text; save the file as \"CSV UTF-8\"",
               1 + text.left(text.indexOf(QChar::ReplacementCharacter)).count('\n'));
    }
    return text.toStdString();
}

std::optional<Record> RecordReader::next() {
    while (place_.offset < text_.size()) {
        Record record{place_, {}};
        record.cells.push_back(read_cell());
        while (place_.offset < text_.size() && !pass_line_end()) {
            if (constexpr std::size_t most_cells = 1'000'000; record.cells.size() == most_cells) {
                reject("line {}: has more than {} cells", record.place.line,
                       format_count(most_cells));
            }
            ++place_.offset;
            record.cells.push_back(read_cell());
        }
        // Some DOS programs end a file with Ctrl-Z.
        if (!std::ranges::all_of(record.cells, [](const std::string& cell) {
                return cell.empty() || cell == "\x1a";
            })) {
            return record;
        }
    }
    return std::nullopt;
}

std::string RecordReader::read_cell() {
    std::string cell;
    if (const std::size_t first =
            delimiter_ == ' ' ? place_.offset : text_.find_first_not_of(' ', place_.offset);
        first < text_.size() && text_[first] == '"') {
        place_.offset = first + 1;
        cell = read_quoted();
    }
    const std::size_t start = place_.offset;
    while (place_.offset < text_.size() && text_[place_.offset] != delimiter_ &&
           text_[place_.offset] != '\n' && text_[place_.offset] != '\r') {
        ++place_.offset;
    }
    return without_blanks(cell.append(text_.substr(start, place_.offset - start)));
}

std::string RecordReader::read_quoted() {
    const std::int64_t first_line = place_.line;
    std::string cell;
    while (place_.offset < text_.size()) {
        if (pass_line_end()) {
            cell += '\n';
            continue;
        }
        const char letter = text_[place_.offset++];
        if (letter == '"' && !text_.substr(place_.offset).starts_with('"')) {
            return cell;
        }
        place_.offset += letter == '"' ? 1 : 0;
        cell += letter;
    }
    reject("line {}: a quote opens here and never closes", first_line);
}

bool RecordReader::pass_line_end() {
    const std::string_view rest = text_.substr(place_.offset);
    if (!rest.starts_with('\n') && !rest.starts_with('\r')) {
        return false;
    }
    place_.offset += rest.starts_with("\r\n") ? 2 : 1;
    ++place_.line;
    return true;
}

char find_delimiter(std::string_view text) {
    if (text.size() > 4 && text.starts_with("sep=")) {
        return text[4];
    }  // Excel's hint
    // The comma is last, because it is also found in numbers and in prose.
    return std::ranges::max({'\t', ';', '|', ','}, {},
                            [&](char delimiter) { return count_even_records(text, delimiter); });
}

std::string format_text_cell(std::string_view text) {
    const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !parse_cell_number(text, '.');
    std::string cell = is_formula ? "'" : "";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell.find_first_of(",;\"\r\n\t") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace tidemark
