#include "app/verbs/loading.h"
#include "app/verbs/terminal.h"
#include "app/verbs/verbs.h"
#include "engine/runtime/prediction.h"
#include "engine/runtime/prediction_files.h"
#include "engine/support/json.h"

namespace tidemark::verbs {

namespace {

/// A frozen model carries its own facts. For another they come from the data that it names or, for
/// want of that, from the samples in hand if those have targets.
std::optional<DataFacts> find_training_facts(const OpenedModel& opened, const Options& options) {
    DataSettings settings(opened.model);
    if (opened.model.frozen) {
        return std::nullopt;
    }
    if (settings.exists()) {
        return load_dataset(settings, counter("reading")).facts();
    }
    if (settings.normalize) {
        fmt::print(stderr,
                   "tidemark: {} is not frozen and its training data is not at hand, so the "
                   "normalisation is measured on {}\n",
                   opened.file.string(), options.data);
    }
    try {
        settings.path = options.data;
        return load_dataset(settings).facts();  // the same split as training on it would make
    } catch (const InputError&) {
        return std::nullopt;
    }
}

Shape predict_forwards(const OpenedModel& opened, const Options& options, const Backend& backend) {
    Model model = opened.model;
    const std::optional<DataFacts> training = find_training_facts(opened, options);
    if (training) {
        model.description = training->description;
    }
    DataSettings settings(model);
    settings.path = options.data;
    return tidemark::predict(recipe_of(opened), load_inputs_aloud(settings),
                             training.value_or(DataFacts{.has_targets = false}), backend,
                             options.out, counter("predicting"));
}

/// The samples are a block's output, so nothing that prepares the model's input applies to them.
Shape predict_backwards(const OpenedModel& opened, const Options& options, const Backend& backend) {
    DataSettings settings{Model()};
    settings.path = options.data;
    settings.normalize = false;
    settings.channels = ChannelAxis::first;
    return predict_inverse(recipe_of(opened), load_inputs(settings), options.inverse, backend,
                           options.out);
}

}  // namespace

void predict(const Options& options) {
    const auto backend = open_device(options.device);
    Options model_options = options;
    model_options.data.clear();  // it names the samples, not the model's training data
    const OpenedModel opened = open_with_overrides(model_options);
    check_destination(options.out);
    if (std::error_code ignored; std::filesystem::equivalent(options.out, options.data, ignored)) {
        reject("--out: {} is the data itself", options.out);
    }
    warn_if_untrained(opened);
    const Shape shape =
        (options.inverse.empty() ? predict_forwards : predict_backwards)(opened, options, *backend);
    if (options.json) {
        print_json({{"samples", shape.front()}, {"shape", shape}, {"out", options.out}});
    } else {
        fmt::print("wrote {} to {}\n", to_string(shape), options.out);
    }
}

}  // namespace tidemark::verbs
