#include "engine/runs/metrics_file.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <functional>

#include <fmt/format.h>

#include "engine/support/text.h"

namespace tidemark {

namespace {

template <class Number>
Number number_from(std::string_view cell) {
    Number number = 0;
    std::from_chars(cell.begin(), cell.end(), number);
    return number;
}

std::string cell_of(std::int64_t count) {
    return std::to_string(count);
}
/// With the fewest digits that read back as the same float.
std::string cell_of(double value) {
    return fmt::format("{}", static_cast<float>(value));
}
std::string cell_of(const std::optional<double>& value) {
    return value ? cell_of(*value) : "";
}
std::string cell_of(const std::vector<double>& values) {
    return joined(values, " ", [](double value) { return cell_of(value); });
}

void read_cell(std::string_view cell, std::int64_t& count) {
    count = number_from<std::int64_t>(cell);
}
void read_cell(std::string_view cell, double& value) {
    value = number_from<double>(cell);
}
void read_cell(std::string_view cell, std::optional<double>& value) {
    value = number_from<double>(cell);
}
void read_cell(std::string_view cell, std::vector<double>& values) {
    for (const std::string_view part : split(cell, ' ')) {
        values.push_back(number_from<double>(part));
    }
}

struct MetricsColumn {
    std::string_view name;
    std::function<std::string(const StepReport&)> write;
    /// Not called for an empty cell.
    std::function<void(std::string_view, StepReport&)> read;
};

template <class Value>
MetricsColumn column_for(std::string_view name, Value StepReport::* member) {
    return {name, [=](const StepReport& report) { return cell_of(report.*member); },
            [=](std::string_view cell, StepReport& report) { read_cell(cell, report.*member); }};
}

template <class Value>
MetricsColumn column_for(std::string_view name, Value Metrics::* member) {
    return {name,
            [=](const StepReport& report) {
                return report.validation ? cell_of((*report.validation).*member) : "";
            },
            [=](std::string_view cell, StepReport& report) {
                Metrics metrics = report.validation.value_or(Metrics{});
                read_cell(cell, metrics.*member);
                report.validation = std::move(metrics);
            }};
}

MetricsColumn reconstruction_column() {
    return {"reconstruction_error",
            [](const StepReport& report) {
                const PerBlock& errors = report.reconstruction_errors;
                return errors.empty() ? ""
                                      : cell_of(std::ranges::max_element(
                                                    errors, {}, &PerBlock::value_type::second)
                                                    ->second);
            },
            [](std::string_view cell, StepReport& report) {
                read_cell(cell, report.reconstruction_errors["worst"]);
            }};
}

const std::vector<MetricsColumn>& metrics_columns() {
    static const std::vector<MetricsColumn> columns{
        column_for("step", &StepReport::step),
        column_for("epoch", &StepReport::epoch),
        column_for("loss", &StepReport::loss),
        column_for("validation_loss", &Metrics::loss),
        column_for("validation_accuracy", &Metrics::accuracy),
        column_for("validation_dice", &Metrics::dice),
        column_for("validation_dice_by_class", &Metrics::dice_by_class),
        column_for("validation_mae", &Metrics::mae),
        column_for("validation_samples", &Metrics::samples),
        column_for("lr", &StepReport::learning_rate),
        column_for("samples", &StepReport::samples),
        column_for("step_ms", &StepReport::milliseconds),
        column_for("seconds", &StepReport::elapsed_seconds),
        column_for("measured_peak_bytes", &StepReport::measured_peak_bytes),
        column_for("process_bytes", &StepReport::process_bytes),
        column_for("requested_bytes", &StepReport::requested_bytes),
        column_for("occupied_bytes", &StepReport::occupied_bytes),
        column_for("allocations", &StepReport::allocations),
        column_for("cache_hits", &StepReport::cache_hits),
        column_for("cache_rebuilds", &StepReport::cache_rebuilds),
        reconstruction_column(),
    };
    return columns;
}

constexpr std::string_view validation_prefix = "validation_";

const MetricsColumn* find_column(std::string_view name) {
    const auto found = std::ranges::find(metrics_columns(), name, &MetricsColumn::name);
    return found == metrics_columns().end() ? nullptr : &*found;
}

/// False for a last line that is still being written.
bool read_whole_line(std::istream& stream, std::string& line) {
    return std::getline(stream, line) && !stream.eof();
}

}  // namespace

std::string metrics_header(std::string_view monitor) {
    std::string header =
        joined(metrics_columns(), ",", [](const MetricsColumn& column) { return column.name; });
    if (const std::string name = fmt::format("{}{}", validation_prefix, monitor);
        !monitor.empty() && find_column(name) == nullptr) {
        header += "," + name;
    }
    return header + "\n";
}

std::string format_metrics_row(const StepReport& report, std::string_view header) {
    const auto write = [&](std::string_view name) {
        if (const MetricsColumn* column = find_column(name)) {
            return column->write(report);
        }
        return report.validation && name.starts_with(validation_prefix)
                   ? cell_of(report.validation->find(name.substr(validation_prefix.size())))
                   : "";
    };
    return joined(split(trimmed(header), ','), ",", write) + "\n";
}

StepReport parse_metrics_row(std::string_view row, std::string_view header) {
    const std::vector<std::string_view> cells = split(trimmed(row), ',');
    const std::vector<std::string_view> names = split(trimmed(header), ',');
    StepReport report;
    for (std::size_t place = 0; place < std::min(cells.size(), names.size()); ++place) {
        if (cells[place].empty()) {
            continue;
        }
        if (const MetricsColumn* column = find_column(names[place])) {
            column->read(cells[place], report);
        } else if (report.validation && names[place].starts_with(validation_prefix)) {
            read_cell(cells[place],
                      report.validation
                          ->others[std::string(names[place].substr(validation_prefix.size()))]);
        }
    }
    return report;
}

Bytes metrics_size_before(const std::filesystem::path& file, std::int64_t step) {
    std::ifstream stream(file, std::ios::binary);
    Bytes size = 0;
    for (std::string line;
         read_whole_line(stream, line) && (size == 0 || number_from<std::int64_t>(line) < step);) {
        size += std::ssize(line) + 1;
    }
    return size;
}

std::int64_t last_logged_step(const std::filesystem::path& file) {
    constexpr std::streamoff tail = 16 * kibibyte;
    std::ifstream stream(file, std::ios::binary | std::ios::ate);
    std::string line;
    // The header, or the rest of a row.
    read_whole_line(stream.seekg(std::max<std::streamoff>(stream.tellg() - tail, 0)), line);
    std::int64_t step = 0;
    while (read_whole_line(stream, line)) {
        step = number_from<std::int64_t>(line);
    }
    return step;
}

MetricsReader::NewRows MetricsReader::read(std::size_t max) {
    std::ifstream stream(file_, std::ios::binary);
    NewRows news;
    std::string line;
    if (!stream) {
        return news;
    }
    if (header_.empty() || !read_whole_line(stream.seekg(last_offset_), line) ||
        line != last_line_) {
        news.restarts = !header_.empty();
        stream.clear();
        header_ = last_line_ = read_whole_line(stream.seekg(0), line) ? line : "";
        last_offset_ = 0;
    }
    while (news.reports.size() < max && read_whole_line(stream, line)) {
        news.reports.push_back(parse_metrics_row(line, header_));
        last_offset_ += std::ssize(last_line_) + 1;
        last_line_ = line;
    }
    return news;
}

}  // namespace tidemark
