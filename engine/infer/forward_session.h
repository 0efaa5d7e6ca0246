#pragma once

#include "engine/runtime/run_config.h"
#include "engine/runtime/session.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// The config's model, with "auto" as its weights have it.
Model sized_by_weights(const RunConfig& config);

struct ForwardJob {
    Mode mode = Mode::prediction;
    std::int64_t examples = 1;
    bool keeps_predictions = true;
    OutputCopies copies;
    /// Set for a model that is one block of the config's.
    std::optional<std::string> prefix;
};

// Both give a session with the config's weights, within the model's budget and limit, and tell the
// monitor what they do for that. They throw an InputError that names the file at fault.

/// One that predicts on, or evaluates, that many examples.
Session open_forward_session(const RunConfig& config, const Model& model, const DataSpec& data,
                             const ForwardJob& job, const Backend& backend, const Monitor& monitor);

/// One with a step for each lowering, whose outputs the host reads once.
Session open_lowered_session(const RunConfig& config, const Model& model,
                             std::vector<Lowering> lowerings, const Backend& backend,
                             const Monitor& monitor);

}  // namespace tidemark
