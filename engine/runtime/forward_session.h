#pragma once

#include "engine/runtime/recipe.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// The recipe's model, with "auto" as its weights have it.
Model sized_by_weights(const Recipe& recipe);

/// A session that predicts on, or evaluates, that many pieces within the model's budget, with the
/// recipe's weights. `prefix` is set for a model that is one block of the recipe's. Throws an
/// InputError that names the file at fault.
Session open_forward_session(const Recipe& recipe, const Model& model, const DataFacts& data,
                             Mode mode, std::int64_t pieces, const Backend& backend,
                             const std::optional<std::string>& prefix = {});

}  // namespace tidemark
