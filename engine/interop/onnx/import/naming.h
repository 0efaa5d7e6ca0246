#pragma once

#include "engine/interop/onnx/import/model_builder.h"

namespace tidemark::interop {

/// Puts layers into groups, gives all of them ids, and moves their weights to `weights` under the
/// names that follow from those.
Graph write_graph(std::vector<Layer> layers, Constants& weights);

}  // namespace tidemark::interop
