#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/runtime/reports.h"

namespace tidemark {

// A run's metrics.csv: a header, then a row for each step. Both end in a line break.

/// With a column for the monitored metric, if it has none anyway.
std::string metrics_header(std::string_view monitor = "");
std::string format_metrics_row(const StepReport& report, std::string_view header);
/// Columns are found by name. Of the reconstruction errors there is only the worst, under "worst".
StepReport parse_metrics_row(std::string_view row, std::string_view header);

/// The size of the file's start that holds only whole rows of steps before this one.
Bytes metrics_size_before(const std::filesystem::path& file, std::int64_t step);

/// Of the file's last whole row; 0 without one.
std::int64_t last_logged_step(const std::filesystem::path& file);

/// Follows a metrics file while another process writes it.
class MetricsReader {
public:
    struct NewRows {
        /// Whether the reports so far are void, as they are once a run has gone back to its
        /// checkpoint. These then start again from the first step.
        bool restarts = false;
        std::vector<StepReport> reports;
    };

    explicit MetricsReader(std::filesystem::path file) : file_(std::move(file)) {}

    /// Up to that many whole rows that are new since the last call. None while the file is missing.
    NewRows read(std::size_t max = 100'000);

private:
    std::filesystem::path file_;
    std::string header_;
    /// The last line that was read, and where it starts.
    std::string last_line_;
    Bytes last_offset_ = 0;
};

}  // namespace tidemark
