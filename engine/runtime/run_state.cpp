#include "engine/runtime/run_state.h"

#include "engine/runtime/metrics_file.h"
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

}  // namespace

// Reports and metrics are kept as rows of metrics.csv, which can hold NaN where JSON cannot.
std::string format_run_state(const RunState& state) {
    Json json{{"columns", metrics_header()},
              {"last", format_metrics_row(state.last)},
              {"validation", format_metrics_row({.validation = state.validation})}};
    if (state.best) {
        json["best"] =
            format_metrics_row({.epoch = state.best->epoch, .validation = state.best->metrics});
    }
    for_each_figure(state, [&](const char* key, auto value) { json[key] = value; });
    return json.dump();
}

RunState read_run_state(const WeightFile& checkpoint) {
    try {
        const Json json = Json::parse(checkpoint.remark());
        const auto row = [&](const char* key) {
            return parse_metrics_row(json.at(key).get<std::string>(),
                                     json.at("columns").get<std::string>());
        };
        RunState state{.last = row("last")};
        state.validation = row("validation").validation;
        if (json.contains("best")) {
            const StepReport best = row("best");
            state.best = BestEpoch{best.epoch, best.validation.value_or(Metrics{})};
        }
        for_each_figure(state, [&](const char* key, auto& value) { json.at(key).get_to(value); });
        return state;
    } catch (const Json::exception& error) {
        reject("{}: is not a checkpoint: {}", checkpoint.path().string(),
               without_error_number(error));
    }
}

}  // namespace tidemark
