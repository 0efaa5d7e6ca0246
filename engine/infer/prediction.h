#pragma once

#include "engine/infer/inference.h"
#include "engine/runtime/run_config.h"

namespace tidemark {

// All of these run in evaluation mode, in batches as large as the model's and its budget allow, and
// throw an InputError that names the file at fault, or Stopped.

/// Writes what the model makes of samples from load_inputs(), as write_predictions() does, and
/// returns the outputs' shape. `training` describes the data that the model was made for, and
/// settles what neither the model nor its weights do: "auto" and the classes' names.
Shape predict(const RunConfig& config, const Dataset& samples, DataSpec training,
              const Backend& backend, const std::filesystem::path& out,
              const Monitor& monitor = {});

/// What a reversible block must have received to give the samples. The block is named as its
/// weights are: "body", or "stage.2.body"; a repeat number may be left out where there is only one.
Shape predict_inverse(const RunConfig& config, const Dataset& samples, std::string_view block,
                      const Backend& backend, const std::filesystem::path& out,
                      const Monitor& monitor = {});

/// One sample with what the model makes of it, to be shown.
struct Prediction {
    std::string name;
    /// As Dataset::sample() gives it.
    Sample sample;
    /// [C, ...]: probabilities after a cross-entropy, and else the output itself.
    Tensor scores;
    /// The class of the sample, or a mask with the class of each position. It has no elements
    /// where the output is values or several labels.
    Tensor labels;
    /// A name for each class that `labels` may hold, or else for each channel of `scores`.
    std::vector<std::string> classes;
};

/// Hands over one for each sample of the range, in order. The data must be loaded with the settings
/// of the config's model.
void predict_each(const RunConfig& config, const Dataset& data, const SampleRange& range,
                  const Backend& backend, const std::function<void(Prediction)>& take,
                  const Monitor& monitor = {});

Prediction predict_sample(const RunConfig& config, const Dataset& data, Split split,
                          std::int64_t index, const Backend& backend, const Monitor& monitor = {});

}  // namespace tidemark
