#include "engine/runs/protected_files.h"

#include <algorithm>
#include <array>

#include "engine/data/sources/formats.h"
#include "engine/io/arrays/npy.h"
#include "engine/runs/run_folder.h"
#include "engine/support/error.h"

namespace tidemark {

namespace fs = std::filesystem;

namespace {

bool is_file_of_a_run(const fs::path& file) {
    const fs::path folder = file.parent_path();
    const std::array own{RunFolder::model_in(folder),      RunFolder::source_in(folder),
                         RunFolder::weights_in(folder),    RunFolder::best_in(folder),
                         RunFolder::checkpoint_in(folder), RunFolder::metrics_in(folder),
                         RunFolder::ledger_in(folder),     RunFolder::info_in(folder)};
    std::error_code ignored;
    return std::ranges::count(own, file) > 0 && RunFolder::holds_run(folder) &&
           fs::exists(RunFolder::source_in(folder), ignored);
}

void check_spares(std::span<const fs::path> outputs, const DataSettings& data) {
    std::error_code ignored;
    std::vector<fs::path> existing;
    std::ranges::copy_if(outputs, std::back_inserter(existing),
                         [&](const fs::path& output) { return fs::exists(output, ignored); });
    if (existing.empty()) {
        return;
    }
    const bool is_folder = fs::is_directory(data.path, ignored);
    for (const fs::path& file : files_of_data(data)) {
        for (const fs::path& output : existing) {
            if (fs::equivalent(output, file, ignored)) {
                reject("--out: {} is part of the data, {}, which is never replaced",
                       output.string(), data.path.string());
            }
            if (is_folder && fs::equivalent(output, file.parent_path(), ignored)) {
                reject("--out: {} holds files of the data, such as {}; choose another folder",
                       output.string(), file.string());
            }
        }
    }
}

}  // namespace

void check_replaces_nothing(std::span<const fs::path> outputs, const DataSettings& data) {
    for (const fs::path& output : outputs) {
        if (std::error_code ignored;
            is_file_of_a_run(fs::weakly_canonical(fs::absolute(output), ignored))) {
            reject("--out: {} is one of a run's own files, which are never replaced",
                   output.string());
        }
    }
    check_spares(outputs, data);
}

void check_spares_samples(const fs::path& output, const DataSettings& samples) {
    std::error_code ignored;
    const bool is_prediction =
        fs::is_regular_file(samples.path, ignored) && fs::is_regular_file(output, ignored) &&
        !fs::equivalent(output, samples.path, ignored) && within(output.string(), [&] {
            return has_own_npy_header(read_file_start(output, kibibyte));
        });
    if (!is_prediction) {
        check_spares({&output, 1}, samples);
    }
}

}  // namespace tidemark
