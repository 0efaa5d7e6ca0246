#include "engine/runs/run_state.h"

#include "engine/runs/metrics_file.h"
#include "engine/support/error.h"
#include "engine/support/json.h"

namespace tidemark {

namespace {

/// Calls `visit(key, member)` for the members that are plain numbers.
template <class State, class Visit>
void for_each_figure(State& state, const Visit& visit) {
    visit("scheduled_steps", state.scheduled_steps);
    visit("training_samples", state.training_samples);
    visit("validation_samples", state.validation_samples);
    visit("epoch_loss", state.epoch_loss);
    visit("epoch_samples", state.epoch_samples);
    visit("judged_epochs", state.judged_epochs);
    visit("ran_out_of_patience", state.ran_out_of_patience);
    visit("median_milliseconds", state.median_milliseconds);
    visit("planned_peak_bytes", state.planned_peak_bytes);
}

/// Whether a run can have come to this state, which arithmetic on it relies on.
bool is_possible(const RunState& state) {
    constexpr double max_seconds = 1e9;
    const StepReport& last = state.last;
    const std::int64_t best_epoch = state.best ? state.best->epoch : 0;
    return 0 <= best_epoch && best_epoch <= state.judged_epochs &&
           state.judged_epochs <= last.epoch && last.epoch <= last.step &&
           last.step <= state.scheduled_steps && state.epoch_samples <= state.training_samples &&
           last.elapsed_seconds >= 0 && last.elapsed_seconds < max_seconds;
}

RunState parse_run_state(std::string_view text) {
    try {
        const Json json = parse_json(text);
        const auto row = [&](const char* key) {
            return parse_metrics_row(json.at(key).get<std::string>(),
                                     json.at("columns").get<std::string>());
        };
        RunState state{.last = row("last")};
        state.validation = row("validation").validation;
        state.frozen_hash = json.value("frozen_hash", "");
        for (const Json& change : json.value("plan_changes", Json::array())) {
            state.plan_changes.push_back({count_from(change.at("step")),
                                          change.at("description").get<std::string>(),
                                          count_from(change.at("former_peak_bytes")),
                                          count_from(change.at("planned_peak_bytes"))});
        }
        if (json.contains("best")) {
            const StepReport best = row("best");
            state.best = BestEpoch{best.epoch, best.validation.value_or(Metrics{})};
        }
        for_each_figure(state, [&]<class Figure>(const char* key, Figure& figure) {
            if constexpr (std::is_same_v<Figure, std::int64_t>) {
                figure = count_from(json.at(key));
            } else {
                json.at(key).get_to(figure);
            }
        });
        if (!is_possible(state)) {
            reject("its counts of steps, epochs and samples contradict each other");
        }
        return state;
    } catch (const Json::exception& error) {
        throw InputError(without_error_number(error));
    }
}

}  // namespace

// Reports and metrics are kept as rows of metrics.csv, which can hold NaN where JSON cannot.
std::string format_run_state(const RunState& state, std::string_view monitor) {
    const std::string header = metrics_header(monitor);
    Json json{{"columns", header},
              {"last", format_metrics_row(state.last, header)},
              {"validation", format_metrics_row({.validation = state.validation}, header)}};
    if (!state.frozen_hash.empty()) {
        json["frozen_hash"] = state.frozen_hash;
    }
    for (const PlanChange& change : state.plan_changes) {
        json["plan_changes"].push_back({{"step", change.step},
                                        {"description", change.description},
                                        {"former_peak_bytes", change.former_peak_bytes},
                                        {"planned_peak_bytes", change.planned_peak_bytes}});
    }
    if (state.best) {
        json["best"] = format_metrics_row(
            {.epoch = state.best->epoch, .validation = state.best->metrics}, header);
    }
    for_each_figure(state, [&](const char* key, auto value) { json[key] = value; });
    return json.dump();
}

RunState read_run_state(const WeightFile& checkpoint) {
    return within(checkpoint.path().string() + ": is not a checkpoint", [&] {
        if (checkpoint.metadata().empty() || !parse_json(checkpoint.metadata()).contains("last")) {
            reject("it has weights, but no record of a run");
        }
        return parse_run_state(checkpoint.metadata());
    });
}

}  // namespace tidemark
