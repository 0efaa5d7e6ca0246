#pragma once

#include "engine/runtime/run_config.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// The config's model, with "auto" as its weights have it.
Model sized_by_weights(const RunConfig& config);

/// A session that predicts on, or evaluates, that many examples within the model's budget, with the
/// config's weights. `prefix` is set for a model that is one block of the config's. Throws an
/// InputError that names the file at fault.
Session open_forward_session(const RunConfig& config, const Model& model, const DataSpec& data,
                             Mode mode, std::int64_t examples, const Backend& backend,
                             const std::optional<std::string>& prefix = {},
                             bool keeps_predictions = true);

}  // namespace tidemark
