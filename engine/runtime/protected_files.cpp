#include "engine/runtime/protected_files.h"

#include <algorithm>
#include <array>

#include "engine/data/formats.h"
#include "engine/runtime/run_folder.h"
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

}  // namespace

void check_replaces_nothing(std::span<const fs::path> outputs, std::span<const DataSettings> data) {
    std::error_code ignored;
    std::vector<fs::path> existing;
    for (const fs::path& output : outputs) {
        if (is_file_of_a_run(fs::weakly_canonical(fs::absolute(output), ignored))) {
            reject("--out: {} is one of a run's own files, which are never replaced",
                   output.string());
        }
        if (fs::exists(output, ignored)) {
            existing.push_back(output);
        }
    }
    for (const DataSettings& settings : existing.empty() ? data.first(0) : data) {
        const bool is_folder = fs::is_directory(settings.path, ignored);
        for (const fs::path& file : files_of_data(settings)) {
            for (const fs::path& output : existing) {
                if (fs::equivalent(output, file, ignored)) {
                    reject("--out: {} is part of the data, {}, which is never replaced",
                           output.string(), settings.path.string());
                }
                if (is_folder && fs::equivalent(output, file.parent_path(), ignored)) {
                    reject("--out: {} holds files of the data, such as {}; choose another folder",
                           output.string(), file.string());
                }
            }
        }
    }
}

}  // namespace tidemark
