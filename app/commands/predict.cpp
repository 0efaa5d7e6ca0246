#include "app/cli/interruption.h"
#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/infer/prediction.h"
#include "engine/infer/prediction_files.h"
#include "engine/runs/protected_files.h"
#include "engine/runs/provenance.h"
#include "engine/support/json.h"

namespace tidemark::commands {

namespace {

Shape predict_forwards(OpenedModel opened, const Options& options, const Backend& backend,
                       const std::stop_token& stop) {
    const std::optional<DataSpec> training = describe_by_own_data(opened, options);
    DataSettings settings(opened.model);
    // A row that is skipped shifts the answers after it, so a run's own choice does not carry over.
    settings.skips_unreadable = options.skip_unreadable;
    const Dataset samples = announced(
        load_inputs(settings, {stop, counter("reading").progress}, split_named(options.split)));
    DataSpec spec = training.value_or(DataSpec{});
    spec.inputs = samples.spec().inputs;
    require_trained(opened, options, &spec);
    return predict(loaded_config(opened), samples, spec, backend, options.out,
                   {stop, counter("predicting").progress, tell});
}

/// The samples are a block's output, so nothing that prepares the model's input applies to them.
Shape predict_backwards(const OpenedModel& opened, const Options& options, const Backend& backend,
                        const std::stop_token& stop) {
    require_trained(opened, options, nullptr);
    DataSettings settings{Model()};
    settings.path = options.data;
    settings.normalize = false;
    settings.channels = ChannelAxis::first;
    return predict_inverse(config_of(opened), load_inputs(settings, {stop}), options.inverse,
                           backend, options.out, {stop, {}, tell});
}

void run_predict(const Options& options) {
    const auto backend = open_device(options.device);
    const OpenedModel unchanged = open_model(options.model);
    OpenedModel opened = open_with_overrides(options);
    check_destination(options.out);
    const std::array out{std::filesystem::path(options.out)};
    check_replaces_nothing(out, DataSettings(config_of(unchanged).model));
    if (const std::filesystem::path run = opened.weights.empty() ? "" : run_of(opened.weights);
        !run.empty()) {
        check_replaces_nothing(out, DataSettings(config_of(open_model(run)).model));
    }
    check_spares_samples(options.out, DataSettings(opened.model));
    settle_own_weights(opened, options);
    Shape shape;
    run_interruptibly([&](const std::stop_token& stop) {
        shape = options.inverse.empty() ? predict_forwards(opened, options, *backend, stop)
                                        : predict_backwards(opened, options, *backend, stop);
    });
    if (options.json) {
        print_json({{"samples", shape.front()},
                    {"shape", shape},
                    {"out", options.out},
                    {"weights", opened.weights.empty() ? Json() : Json(opened.weights.string())}});
    } else {
        fmt::print("wrote {} to {}\n", to_string(shape), options.out);
    }
}

}  // namespace

void add_predict(CLI::App& app, Options& options) {
    CLI::App& verb = add_verb(app, "predict", "Run a model on samples, and write its outputs",
                              options, run_predict);
    verb.get_option("--data")->required()->description("The samples, which need no targets");
    add_text(
        verb, "--out", options.out, "FILE",
        "An .npy or an .npz for raw outputs, a .csv for labels and scores, or a folder for masks")
        ->required();
    add_text(verb, "--split", options.split, "NAME",
             "Of data that brings splits, take this one only")
        ->check(CLI::IsMember({"training", "validation", "test", "all"}));
    add_untrained_flag(verb, options);
    add_threshold_flag(verb, options);
    add_text(verb, "--inverse", options.inverse, "ID",
             "Run this reversible block alone, from output to input");
}

}  // namespace tidemark::commands
