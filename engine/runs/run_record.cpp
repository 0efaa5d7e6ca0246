#include "engine/runs/run_record.h"

#include <algorithm>

#include "engine/blocks/assignment.h"
#include "engine/model/memory_settings.h"
#include "engine/model/model_file.h"
#include "engine/model/settings.h"
#include "engine/runs/provenance.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/run_info.h"
#include "engine/support/error.h"

namespace tidemark {

RunRecord read_run_record(const std::filesystem::path& folder) {
    RunRecord record{.folder = folder, .model = open_model(folder).model};
    const RunInfo info = read_run_info(folder);
    record.failure = info.failure;
    if (!info.started_from.empty()) {
        record.started_from = (folder / info.started_from).lexically_normal();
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

WeightSource starting_weights(const std::filesystem::path& folder) {
    if (std::error_code ignored;
        !std::filesystem::exists(RunFolder::checkpoint_in(folder), ignored)) {
        return {std::filesystem::absolute(open_model(folder).weights)};
    }
    const RunRecord record = read_run_record(folder);
    if (record.started_from.empty()) {
        return {};
    }
    Renames renames = open_model(RunFolder::source_in(folder)).model.weights.renames;
    if (std::error_code ignored;
        renames.empty() && std::filesystem::exists(record.started_from, ignored)) {
        renames = renames_since(record.started_from, record.model);
    }
    return {std::filesystem::absolute(record.started_from), renames};
}

Model source_of_run(const std::filesystem::path& folder) {
    Model model = anchored(open_model(folder).model, folder);
    model.frozen.reset();
    model.description.reset();
    model.weights = starting_weights(folder);
    if (std::filesystem::exists(RunFolder::source_in(folder))) {
        Model source = open_model(RunFolder::source_in(folder)).model;
        for (const std::string& setting : read_run_info(folder).settings) {
            assign(source, setting);
        }
        model.graph = with_memory_settings(std::move(source), model).graph;
    }
    return model;
}

void keep_threshold(const std::filesystem::path& folder, double threshold) {
    if (is_locked(RunFolder::metrics_in(folder))) {
        reject("{}: is being trained right now", folder.string());
    }
    Model model = parse_model(open_model(folder).text);
    RunInfo info = read_run_info(folder);
    for (const std::string& setting : threshold_settings(model, fmt::format("{}", threshold))) {
        assign(model, info.settings.emplace_back(setting));
    }
    write_file_atomically(RunFolder::model_in(folder), format_model(model));
    // A run of format version 1 is known by its lack of this file.
    if (std::filesystem::exists(RunFolder::info_in(folder))) {
        write_run_info(folder, info);
    }
}

std::vector<std::filesystem::path> find_runs(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> runs;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
        if (entry.path().filename().string().starts_with('.') || !entry.is_directory(ignored)) {
            continue;
        }
        if (RunFolder::holds_run(entry.path())) {
            runs.push_back(entry.path());
        } else if (!entry.is_symlink(ignored) &&
                   std::filesystem::exists(sweep_file_in(entry.path()), ignored)) {
            std::ranges::move(find_runs(entry.path()), std::back_inserter(runs));
        }
    }
    std::ranges::sort(runs);
    return runs;
}

}  // namespace tidemark
