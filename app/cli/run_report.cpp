#include "app/cli/run_report.h"

#include "app/cli/progress_bar.h"
#include "app/cli/terminal.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {

namespace {

Json to_json(const std::optional<BestEpoch>& best) {
    if (!best) {
        return nullptr;
    }
    Json object{{"epoch", best->epoch}};
    object.update(metrics_as_json(best->metrics));
    return object;
}

void print_as_json(const RunSummary& summary) {
    const StepReport& last = summary.last;
    Json warnings = Json::array();
    for (const Diagnostic& warning : summary.warnings) {
        warnings.push_back(to_string(warning));
    }
    print_json(
        {{"steps", last.step},
         {"epoch", last.epoch},
         {"stopped", summary.stopped},
         {"loss", last.step > 0 ? Json(last.loss) : nullptr},
         {"epoch_loss", last.step > 0 ? Json(summary.epoch_loss) : nullptr},
         {"validation", last.validation
                            ? metrics_as_json(*last.validation, summary.validation_coverage)
                            : nullptr},
         {"test", summary.test ? metrics_as_json(*summary.test, summary.test_coverage) : nullptr},
         {"best", to_json(summary.best)},
         {"stopped_early", summary.ran_out_of_patience},
         {"step_ms", summary.median_milliseconds},
         {"seconds", last.elapsed_seconds},
         {"planned_peak_bytes", summary.planned_peak_bytes},
         {"measured_peak_bytes", last.measured_peak_bytes},
         {"process_bytes", last.process_bytes},
         {"driver_bytes", last.driver_bytes},
         {"requested_bytes", last.requested_bytes},
         {"occupied_bytes", last.occupied_bytes},
         {"allocations_per_step", summary.allocations_per_step},
         {"cache_hits", summary.cache_hits},
         {"cache_rebuilds", summary.cache_rebuilds},
         {"reconstruction_error", summary.reconstruction_errors},
         {"warnings", warnings}});
}

void print_as_text(const RunSummary& summary, const std::string& folder) {
    const StepReport& last = summary.last;
    Table table{
        {summary.stopped ? "stopped" : "finished",
         fmt::format("{} in {}, median {:.1f} ms a step", counted(last.step, "step"),
                     format_duration(last.elapsed_seconds), summary.median_milliseconds)},
        {"loss", fmt::format("{:#.4g} at the last step, {:#.4g} over its epoch", last.loss,
                             summary.epoch_loss)},
        {"peak",
         fmt::format("{} bytes planned, {} measured ({})", format_count(summary.planned_peak_bytes),
                     format_count(last.measured_peak_bytes),
                     format_bytes(last.measured_peak_bytes))},
        {"buffers",
         fmt::format("the last step asked for {} and occupied {}, with {}",
                     format_bytes(last.requested_bytes), format_bytes(last.occupied_bytes),
                     counted(last.allocations, "allocation"))},
    };
    if (last.driver_bytes > 0) {
        table.push_back(
            {"driver", fmt::format("{} more on the GPU, with its libraries and any other program",
                                   format_bytes(last.driver_bytes))});
    }
    if (summary.cache_hits + summary.cache_rebuilds > 0) {
        table.push_back({"cache", counted(summary.cache_hits, "hit") + ", " +
                                      counted(summary.cache_rebuilds, "rebuild")});
    }
    for (const auto& [block, error] : summary.reconstruction_errors) {
        table.push_back(
            {"rebuilt", fmt::format("the input of '{}', with a relative error of at most {:.2g}",
                                    block, error)});
    }
    if (last.validation) {
        table.push_back(
            {"result", to_string(*last.validation) + to_string(summary.validation_coverage)});
    }
    if (summary.best && summary.best->metrics.samples > 0) {
        table.push_back({"best", fmt::format("epoch {}: {}", summary.best->epoch,
                                             to_string(summary.best->metrics))});
    }
    if (summary.ran_out_of_patience) {
        table.push_back({"patience",
                         "the score no longer improved, so the run ended early; its best weights "
                         "stand for it"});
    }
    if (summary.test) {
        table.push_back(
            {"test", to_string(*summary.test, "test") + to_string(summary.test_coverage)});
    }
    if (!folder.empty()) {
        table.push_back({"run", folder});
    }
    print_table(table, 2);
}

}  // namespace

void run_and_report(const Options& options, const std::function<RunSummary(RunObserver&)>& work) {
    const RunSummary summary = [&] {
        ProgressBar bar;
        return work(bar);
    }();
    if (options.json) {
        print_as_json(summary);
    } else {
        print_as_text(summary, options.out);
    }
}

}  // namespace tidemark::commands
