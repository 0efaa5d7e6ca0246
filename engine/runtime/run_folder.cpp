#include "engine/runtime/run_folder.h"

#include <system_error>

#include "engine/model/model_file.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view frozen_file = "model.json";
constexpr std::string_view source_file = "source.json";
constexpr std::string_view weights_file = "weights.safetensors";
constexpr std::string_view metrics_file = "metrics.csv";

/// Of two runs that start on one folder, only one can make the metrics file.
NewFile claim(const fs::path& folder) {
    RunFolder::check_vacant(folder);
    try {
        fs::create_directories(folder);
        return NewFile(folder / metrics_file);
    } catch (const std::system_error& error) {
        reject("{}: cannot start a run here: {}", folder.string(),
               lower_case(error.code().message()));
    }
}

std::string cell(const std::optional<double>& value) {
    return value ? fmt::format("{}", static_cast<float>(*value)) : "";
}

std::optional<double> worst_of(const BlockFigures& errors) {
    std::optional<double> worst;
    for (const auto& [block, error] : errors) {
        worst = std::max(worst.value_or(0), error);
    }
    return worst;
}

}  // namespace

void RunFolder::check_vacant(const fs::path& folder) {
    std::error_code ignored;
    if (fs::exists(folder, ignored) &&
        !(fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored))) {
        reject("{}: already exists, and a run never replaces anything; choose a new folder",
               folder.string());
    }
}

fs::path RunFolder::weights_in(const fs::path& folder) {
    return folder / weights_file;
}

RunFolder::RunFolder(const fs::path& folder, const Model& frozen, std::string_view source)
    : folder_(folder), metrics_(claim(folder)) {
    metrics_.append(
        "step,epoch,loss,validation_loss,validation_accuracy,samples,step_ms,measured_peak_bytes,"
        "process_bytes,requested_bytes,occupied_bytes,allocations,cache_hits,cache_rebuilds,"
        "reconstruction_error\n");
    write_file_atomically(folder_ / source_file, source);
    write_file_atomically(folder_ / frozen_file, format_model(frozen));
}

void RunFolder::log(const StepReport& report) {
    const std::optional<Metrics>& validation = report.validation;
    metrics_.append(fmt::format(
        "{},{},{},{},{},{},{:.3f},{},{},{},{},{},{},{},{}\n", report.step, report.epoch,
        cell(report.loss), validation ? cell(validation->loss) : "",
        validation ? cell(validation->accuracy) : "", report.samples, report.milliseconds,
        report.measured_peak_bytes, report.process_bytes, report.requested_bytes,
        report.occupied_bytes, report.allocations, report.cache_hits, report.cache_rebuilds,
        cell(worst_of(report.reconstruction_errors))));
}

OpenedModel open_model(const fs::path& path) {
    OpenedModel opened{.file = path};
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
        opened.file = path / frozen_file;
        opened.weights = path / weights_file;
        if (!fs::exists(opened.file, ignored)) {
            reject("{}: is a folder, but not a run: it has no {}", path.string(), frozen_file);
        }
    }
    within(opened.file.string(), [&] {
        opened.text = read_model_text(opened.file);
        opened.model = parse_model(opened.text);
    });
    return opened;
}

}  // namespace tidemark
