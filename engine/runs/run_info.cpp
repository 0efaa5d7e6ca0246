#include "engine/runs/run_info.h"

#include <unistd.h>

#include "engine/runs/run_folder.h"
#include "engine/runs/run_state.h"
#include "engine/support/error.h"
#include "engine/support/json.h"

namespace tidemark {

RunInfo read_run_info(const std::filesystem::path& folder) {
    const std::filesystem::path file = RunFolder::info_in(folder);
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
        try {
            return {.stopped_early = read_run_state(WeightFile(RunFolder::checkpoint_in(folder)))
                                         .ran_out_of_patience};
        } catch (const InputError&) {
            return {};  // only resuming needs a checkpoint
        }
    }
    return within(file.string(), [&] {
        return read_json(read_file(file, mebibyte), [](const Json& json) {
            return RunInfo{json.value("data", ""), json.value("started_from", ""),
                           json.value("stopped_early", false),
                           json.value("settings", std::vector<std::string>{}),
                           json.value("failure", "")};
        });
    });
}

void write_run_info(const std::filesystem::path& folder, const RunInfo& info) {
    write_file_atomically(RunFolder::info_in(folder),
                          one_line({{"data", info.data.string()},
                                    {"started_from", info.started_from.string()},
                                    {"stopped_early", info.stopped_early},
                                    {"settings", info.settings},
                                    {"failure", info.failure}}) +
                              "\n");
}

void move_run(const std::filesystem::path& from, const std::filesystem::path& to) {
    namespace fs = std::filesystem;
    RunInfo info = read_run_info(from);
    for (fs::path* path : {&info.data, &info.started_from}) {
        // Weights that were in a run beside this one may have moved ahead of it.
        if (const fs::path place = from / *path; !path->empty() && fs::exists(place)) {
            *path = fs::relative(place, to);
        }
    }
    // A copy works across file systems too, and the run is whole in one place at every moment.
    const fs::path draft =
        to.parent_path() / fmt::format(".{}.{}.part", to.filename().string(), ::gettid());
    fs::create_directories(draft);
    fs::copy(from, draft, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    write_run_info(draft, info);
    fs::rename(draft, to);
    std::error_code ignored;
    fs::remove_all(from, ignored);
}

}  // namespace tidemark
