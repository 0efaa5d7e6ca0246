#pragma once

#include "engine/infer/inference.h"
#include "engine/metrics/report.h"
#include "engine/runtime/run_config.h"

namespace tidemark {

/// How a model does on one split.
struct Evaluation {
    Split split = Split::validation;
    Metrics metrics;
    Coverage coverage;
    /// A name for each row of the confusion matrix and each Dice score. Empty for values.
    std::vector<std::string> classes;
    Confusion confusion;
    std::vector<double> f1_by_class;
    /// The worst first. Dataset::sample() and predict_sample() take their indices.
    std::vector<Mistake> mistakes;
    /// Empty unless it was asked for.
    Report report;
    /// A name for each of the report's targets.
    std::vector<std::string> targets;
};

/// What an evaluation does beyond the metrics.
struct EvaluationRequest {
    bool reports = false;
    /// For the report's intervals, in place of as many as bootstrap() chooses.
    std::optional<std::int64_t> resamples;
    /// Where to write each prediction beside its truth, as write_predictions() does. A .csv of
    /// masks gets each scan's figures.
    std::filesystem::path out;
};

Coverage coverage_of(const Dataset& data, Split split);

/// The data must be loaded with the settings of the config's model. Throws an InputError that names
/// the file at fault, or Stopped. The monitor counts examples.
Evaluation evaluate(const RunConfig& config, const Dataset& data, Split split,
                    const Backend& backend, const Monitor& monitor = {},
                    const EvaluationRequest& request = {});

}  // namespace tidemark
