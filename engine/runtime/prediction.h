#pragma once

#include "engine/data/array.h"
#include "engine/runtime/recipe.h"

namespace tidemark {

// Both throw an InputError that names the file at fault. They run in evaluation mode, in batches of
// the model's size, replace the .npy file `out` by a row for each sample of `x`, and return its
// shape.

/// What the output block receives. `training` describes the data that the model was made for, and
/// settles what neither the model nor its weights do: the normalisation and "auto".
Shape predict(const Recipe& recipe, const Array& x, DataFacts training, const Backend& backend,
              const std::filesystem::path& out);

/// What a reversible block must have received to give `x`. The block is named as its weights are:
/// "body", or "stage.2.body"; a repeat number may be left out where there is only one.
Shape predict_inverse(const Recipe& recipe, const Array& x, std::string_view block,
                      const Backend& backend, const std::filesystem::path& out);

}  // namespace tidemark
