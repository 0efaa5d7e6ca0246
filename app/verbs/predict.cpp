#include "app/verbs/terminal.h"
#include "app/verbs/verbs.h"
#include "engine/data/dataset.h"
#include "engine/data/inputs.h"
#include "engine/data/npy.h"
#include "engine/runtime/prediction.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::verbs {

namespace {

void check_destination(const std::filesystem::path& out) {
    std::error_code ignored;
    if (lower_case(out.extension().string()) != ".npy") {
        reject("--out: {} must end in .npy", out.string());
    }
    if (std::filesystem::is_directory(out, ignored) ||
        !std::filesystem::is_directory(std::filesystem::absolute(out).parent_path(), ignored)) {
        reject("--out: {} is a folder, or is in a folder that does not exist", out.string());
    }
}

/// A frozen model carries its own facts. For another they come from the data that it names or, for
/// want of that, from the samples in hand.
DataFacts find_training_facts(const OpenedModel& opened, const Options& options, const Array& x) {
    DataSettings settings(opened.model);
    if (opened.model.frozen || (!settings.normalize && !opened.weights.empty())) {
        return {.has_targets = false};
    }
    if (settings.exists()) {
        return load_dataset(settings).facts();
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
        return {.has_targets = false,
                .normalization =
                    settings.normalize ? measure_channels(x, all_places(x)) : Normalization{}};
    }
}

}  // namespace

void predict(const Options& options) {
    const auto backend = open_device(options.device);
    Options model_options = options;
    model_options.data.clear();  // it names the samples, not the model's training data
    const OpenedModel opened = open_with_overrides(model_options);
    check_destination(options.out);
    const Array x = load_inputs(options.data);
    if (opened.weights.empty()) {
        fmt::print(stderr, "tidemark: no weights are given, so the model is untrained\n");
    }

    const Recipe recipe = recipe_of(opened);
    const Shape shape = options.inverse.empty()
                            ? tidemark::predict(recipe, x, find_training_facts(opened, options, x),
                                                *backend, options.out)
                            : predict_inverse(recipe, x, options.inverse, *backend, options.out);
    if (options.json) {
        print_json({{"samples", x.samples()}, {"shape", shape}, {"out", options.out}});
    } else {
        fmt::print("wrote {} to {}\n", to_string(shape), options.out);
    }
}

}  // namespace tidemark::verbs
