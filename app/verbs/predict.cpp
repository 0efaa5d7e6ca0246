#include "app/verbs/interruption.h"
#include "app/verbs/loading.h"
#include "app/verbs/terminal.h"
#include "app/verbs/verbs.h"
#include "engine/runtime/prediction.h"
#include "engine/runtime/prediction_files.h"
#include "engine/runtime/protected_files.h"
#include "engine/runtime/provenance.h"
#include "engine/support/json.h"

namespace tidemark::verbs {

namespace {

Shape predict_forwards(OpenedModel opened, const Options& options, const Backend& backend,
                       const std::stop_token& stop) {
    const std::optional<DataFacts> training = describe_by_own_data(opened, options);
    DataSettings settings(opened.model);
    // A row that is skipped shifts the answers after it, so a run's own choice does not carry over.
    settings.skips_unreadable = options.skip_unreadable;
    const Dataset samples = announced(
        load_inputs(settings, {stop, counter("reading").progress}, split_named(options.split)));
    DataFacts facts = training.value_or(DataFacts{.has_targets = false});
    facts.input = samples.facts().input;
    require_trained(opened, options, &facts);
    return tidemark::predict(recipe_of(opened), samples, facts, backend, options.out,
                             {stop, counter("predicting").progress});
}

/// The samples are a block's output, so nothing that prepares the model's input applies to them.
Shape predict_backwards(const OpenedModel& opened, const Options& options, const Backend& backend,
                        const std::stop_token& stop) {
    require_trained(opened, options, nullptr);
    DataSettings settings{Model()};
    settings.path = options.data;
    settings.normalize = false;
    settings.channels = ChannelAxis::first;
    return predict_inverse(recipe_of(opened), load_inputs(settings, {stop}), options.inverse,
                           backend, options.out, {stop});
}

}  // namespace

void predict(const Options& options) {
    const auto backend = open_device(options.device);
    const OpenedModel unchanged = open_model(options.model);
    const OpenedModel opened = open_with_overrides(options);
    check_destination(options.out);
    const std::array out{std::filesystem::path(options.out)};
    check_replaces_nothing(out, DataSettings(recipe_of(unchanged).model));
    if (const std::filesystem::path run = opened.weights.empty() ? "" : run_of(opened.weights);
        !run.empty()) {
        check_replaces_nothing(out, DataSettings(recipe_of(open_model(run)).model));
    }
    check_spares_samples(options.out, DataSettings(opened.model));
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

}  // namespace tidemark::verbs
