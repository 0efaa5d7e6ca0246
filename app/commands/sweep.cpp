#include "engine/runs/sweep/sweep.h"

#include <cmath>

#include "app/cli/loading.h"
#include "app/cli/run_report.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/metrics/report.h"
#include "engine/model/property_text.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {
namespace {

/// A variant's score over its folds.
struct CrossValidation {
    Variant variant;
    std::string metric;
    double mean = 0;
    double deviation = 0;
};

/// Of the variants whose folds have all finished. Empty without folds.
std::vector<CrossValidation> cross_validate(const Sweep& sweep) {
    const std::string monitor = sweep.monitor();
    std::vector<CrossValidation> found;
    for (const Folds& folds : group_folds(sweep.trials())) {
        CrossValidation own{folds.front()->variant.without_fold()};
        std::vector<double> scores;
        for (const Trial* trial : folds) {
            if (trial->metrics && trial->status == Trial::Status::finished) {
                own.metric = trial->metrics->deciding(monitor);
                own.mean += scores.emplace_back(trial->metrics->find(own.metric).value_or(0)) /
                            static_cast<double>(folds.size());
            }
        }
        for (const double score : scores) {
            own.deviation =
                std::hypot(own.deviation, (score - own.mean) / std::sqrt(folds.size() - 1));
        }
        if (folds.size() > 1 && scores.size() == folds.size()) {
            found.push_back(std::move(own));
        }
    }
    return found;
}

Json values_as_json(const Variant& variant) {
    Json values = Json::object();
    for (const auto& [key, value] : variant.values) {
        values[key] = value ? to_json_value(*value) : Json();
    }
    return values;
}

void print_sweep_json(const Sweep& sweep, bool is_stopped) {
    Json runs = Json::array();
    for (const Trial& trial : sweep.trials()) {
        runs.push_back({{"path", trial.folder.string()},
                        {"values", values_as_json(trial.variant)},
                        {"status", name_of(trial.status)},
                        {"reason", trial.reason.empty() ? Json() : Json(trial.reason)},
                        {"steps", trial.steps},
                        {"validation", trial.metrics && trial.metrics->samples > 0
                                           ? metrics_as_json(*trial.metrics)
                                           : Json()},
                        {"peak_bytes", trial.peak_bytes},
                        {"step_ms", trial.step_milliseconds}});
    }
    const Trial* best = find_best(sweep.trials(), sweep.monitor());
    Json object{{"runs", runs},
                {"best", best != nullptr ? Json(best->folder.string()) : Json()},
                {"stopped", is_stopped}};
    for (const auto& [variant, metric, mean, deviation] : cross_validate(sweep)) {
        object["cross_validation"].push_back({{"values", values_as_json(variant)},
                                              {"metric", metric},
                                              {"mean", mean},
                                              {"std", deviation}});
    }
    print_json(object);
}

std::string first_line(const std::string& text) {
    return text.substr(0, text.find('\n'));
}

Table table_of(const Sweep& sweep) {
    const std::string monitor = sweep.monitor();
    Table table{{"#", "run", "state", "score", "peak", "step", "steps"}};
    for (const Trial& trial : sweep.trials()) {
        std::string score;
        if (trial.metrics && trial.status != Trial::Status::failed) {
            const std::string_view metric = trial.metrics->deciding(monitor);
            table.front()[3] = title_of_metric(metric);
            score = format_metric(metric, trial.metrics->find(metric).value_or(0));
        }
        const bool waits = trial.status == Trial::Status::stopped && trial.steps == 0;
        table.push_back(
            {std::to_string(table.size()), trial.variant.name(),
             std::string(waits ? "waiting" : name_of(trial.status)), score,
             trial.peak_bytes > 0 ? format_bytes(trial.peak_bytes) : "",
             trial.step_milliseconds > 0 ? fmt::format("{:.1f} ms", trial.step_milliseconds) : "",
             trial.last_step > 0 ? format_count(trial.steps) + "/" + format_count(trial.last_step)
                                 : ""});
    }
    return table;
}

std::vector<std::string> list_failures(const Sweep& sweep) {
    std::vector<std::string> lines;
    for (const Trial& trial : sweep.trials()) {
        if (trial.status == Trial::Status::failed) {
            lines.push_back(trial.variant.name() + ": " + first_line(trial.reason));
        }
    }
    return lines;
}

void print_trials(const Sweep& sweep, std::FILE* to) {
    print_table(table_of(sweep), 3, to);
    for (const std::string& line : list_failures(sweep)) {
        fmt::print(to, "{}\n", printable(line));
    }
}

void print_sweep(const Sweep& sweep) {
    print_trials(sweep, stdout);
    for (const auto& [variant, metric, mean, deviation] : cross_validate(sweep)) {
        fmt::print("{}{} {} ± {} over the folds\n",
                   variant.values.empty() ? "" : variant.name() + ": ", title_of_metric(metric),
                   format_metric(metric, mean), format_metric(metric, deviation));
    }
    if (const Trial* best = find_best(sweep.trials(), sweep.monitor())) {
        fmt::print("best: {}\n", printable(best->folder.string()));
    }
}

bool train_sweep(Sweep& sweep, const Backend& backend, const Options& options) {
    TracingBar bar(!options.trace.empty());
    const bool is_done = sweep.train(backend, bar, [&](const Trial& trial, bool is_over) {
        if (!is_over) {
            bar.notice(fmt::format("Run {} of {}: {}", &trial - sweep.trials().data() + 1,
                                   sweep.trials().size(), trial.variant.name()));
        } else if (trial.status == Trial::Status::failed) {
            bar.notice("It failed: " + first_line(trial.reason));
        }
    });
    write_trace(options, bar.profile());
    return is_done;
}

void run_sweep(const Options& options) {
    check_trace_file(options);
    const auto backend = open_device(options.device);
    const OpenedModel opened = open_with_overrides(options);
    Sweep sweep({opened, options.settings, options.search, options.out, options.steps,
                 options.halving, options.only});
    announce_weights(opened, options);
    sweep.plan(*backend, counter("planning"));
    std::ranges::for_each(sweep.data_notes(), tell);
    std::ranges::for_each(sweep.notices(), tell);
    const std::vector<Trial>& trials = sweep.trials();
    if (std::ranges::all_of(trials, [](const Trial& trial) {
            return trial.status == Trial::Status::failed && !RunFolder::holds_run(trial.folder);
        })) {
        reject("no run of the sweep can train:\n{}",
               joined_at_most(list_failures(sweep), 10, "\n"));
    }
    bool is_done = false;
    if (!options.plans_only) {
        print_trials(sweep, stderr);
        is_done = train_sweep(sweep, *backend, options);
    }
    if (options.json) {
        print_sweep_json(sweep, !is_done);
    } else {
        print_sweep(sweep);
    }
    if (const std::vector<std::string> failures = list_failures(sweep);
        failures.size() == trials.size()) {
        throw std::runtime_error(failures.size() == 1 ? trials.front().reason
                                                      : "every run of the sweep failed");
    }
}

}  // namespace

void add_sweep(CLI::App& app, Options& options) {
    CLI::App& verb =
        add_verb(app, "sweep", "Train variants of a model, and compare them", options, run_sweep);
    add_text(verb, "--out", options.out, "DIR",
             "The folder for its runs; the same call again does only what is left")
        ->required();
    verb.add_option(
            "--vary", options.search.axes,
            "Values to try, such as training.lr=0.001,0.01; or a range, such as log:1e-4..1e-1")
        ->type_name("KEY=A,B,...")
        ->allow_extra_args(false);
    add_count(verb, "--trials", options.search.trials,
              "Draw this many variants at random, in place of a grid");
    add_count(verb, "--folds", options.search.folds,
              "Cross-validate each variant on this many folds", 2, SearchSpace::max_variants);
    add_count(verb, "--halving", options.halving,
              "Stop laggards early: one in N goes on, for N times the steps", 2,
              SearchSpace::max_variants);
    add_count(verb, "--only", options.only, "Train only the run of this number, from 1");
    verb.add_flag("--plan", options.plans_only,
                  "Show each run's peak and state, and train nothing");
    add_training_flags(verb, options);
}

}  // namespace tidemark::commands
