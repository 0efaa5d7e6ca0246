#include "app/cli/evaluation_report.h"
#include "app/cli/interruption.h"
#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/infer/evaluation.h"
#include "engine/infer/prediction_files.h"
#include "engine/runs/protected_files.h"
#include "engine/runs/run_data.h"
#include "engine/support/json.h"

namespace tidemark::commands {

namespace {

Split chosen_split(const Options& options, const Dataset& data) {
    if (options.split == "all" && (data.brings(Split::validation) || data.brings(Split::test))) {
        reject(
            "--split all: the data brings splits of its own; choose training, validation or test");
    }
    return split_named(options.split).value_or(data.split_to_score());
}

/// Throws an InputError if --out would replace a file of the data or of a run.
void check_out(const Options& options, const OpenedModel& opened) {
    check_destination(options.out);
    const std::vector<std::filesystem::path> files{options.out, truth_beside(options.out)};
    check_replaces_nothing(files, DataSettings(opened.model));
    check_replaces_nothing(files, DataSettings(config_of(open_model(options.model)).model));
}

void eval(const Options& options) {
    const auto backend = open_device(options.device);
    using Purpose = DataUse::Purpose;
    const bool is_other = names_other_data(open_model(options.model), options);
    OpenedModel opened = open_with_overrides(options);
    check_names_data(DataSettings(opened.model), opened.file);
    if (!options.out.empty()) {
        check_out(options, opened);
    }
    settle_own_weights(opened, options);
    if (is_other && !opened.weights.empty()) {
        describe_by_own_data(opened, options);
    }
    const Purpose purpose = is_other ? Purpose::scoring_other_data : Purpose::scoring_own_data;
    const Dataset data = announced(
        load_for_scoring(opened.model, weights_on_record(opened),
                         options.split == "all" ? Purpose::whole : purpose, counter("reading")));
    if (!announce_weights(opened, options)) {
        tell("tidemark: the weights are those that the seed gives, so the model is untrained");
    }
    Evaluation evaluation;
    run_interruptibly([&](const std::stop_token& stop) {
        evaluation = evaluate(loaded_config(opened), data, chosen_split(options, data), *backend,
                              {stop, counter("evaluating").progress, tell},
                              {true, options.resamples, options.out});
    });
    const std::string_view split = options.split == "all" ? "all" : name_of(evaluation.split);
    if (!options.json) {
        print_evaluation(evaluation, data, split);
        return;
    }
    Json object = evaluation_as_json(evaluation, data);
    object["split"] = split;
    object["data"] = data.settings().path.string();
    object["weights"] = opened.weights.empty() ? Json() : Json(opened.weights.string());
    print_json(object);
}

}  // namespace

void add_eval(CLI::App& app, Options& options) {
    CLI::App& verb = add_verb(app, "eval", "Measure a model on samples that it was not trained on",
                              options, eval);
    add_text(verb, "--split", options.split, "NAME", "Measure on this instead")
        ->check(CLI::IsMember({"training", "validation", "test", "all"}));
    add_text(verb, "--out", options.out, "FILE",
             "Write each prediction beside its truth: a .csv, an .npy, or a folder for masks");
    add_threshold_flag(verb, options);
    add_count(verb, "--bootstrap", options.resamples,
              "Resamples for the intervals (default: 1000); 0 for none", 0, 1'000'000);
}

}  // namespace tidemark::commands
