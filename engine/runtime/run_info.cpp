#include "engine/runtime/run_info.h"

#include "engine/runtime/run_folder.h"
#include "engine/runtime/run_state.h"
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
                           json.value("stopped_early", false)};
        });
    });
}

void write_run_info(const std::filesystem::path& folder, const RunInfo& info) {
    write_file_atomically(RunFolder::info_in(folder),
                          one_line({{"data", info.data.string()},
                                    {"started_from", info.started_from.string()},
                                    {"stopped_early", info.stopped_early}}) +
                              "\n");
}

}  // namespace tidemark
