#include "engine/runs/run_record.h"

#include <algorithm>

#include "engine/runs/run_folder.h"
#include "engine/runs/run_info.h"

namespace tidemark {

RunRecord read_run_record(const std::filesystem::path& folder) {
    RunRecord record{.folder = folder, .model = open_model(folder).model};
    if (const std::filesystem::path start = read_run_info(folder).started_from; !start.empty()) {
        record.started_from = (folder / start).lexically_normal();
    }
    std::error_code ignored;
    record.is_training = is_locked(RunFolder::metrics_in(folder));
    record.changed = std::filesystem::last_write_time(RunFolder::metrics_in(folder), ignored);
    if (std::filesystem::exists(RunFolder::checkpoint_in(folder), ignored)) {
        const RunState& state = record.state =
            read_run_state(WeightFile(RunFolder::checkpoint_in(folder)));
        const bool has_work =
            state.last.step < state.scheduled_steps || state.judged_epochs < state.last.epoch;
        record.can_resume = has_work && !state.ran_out_of_patience && !record.is_training;
    }
    return record;
}

std::vector<std::filesystem::path> find_runs(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> runs;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        if (!entry.path().filename().string().starts_with('.') &&
            RunFolder::holds_run(entry.path())) {
            runs.push_back(entry.path());
        }
    }
    std::ranges::sort(runs);
    return runs;
}

}  // namespace tidemark
