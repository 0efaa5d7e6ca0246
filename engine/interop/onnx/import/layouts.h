#pragma once

#include "engine/interop/onnx/import/node_view.h"

namespace tidemark::interop {

// Converters from Keras keep channels last, and transpose around each convolution. Blocks keep them
// first throughout, and a permute is added only where the order of the values matters.

/// Whether the graph moves its input's last axis to the front before it convolves or pools.
bool takes_channels_last(const OnnxGraph& graph, std::size_t sample_rank);

/// Imports a node that reads signals, wherever their channels are. It may add constants to `known`,
/// and change how its signals are held.
Signal import_in_any_layout(const OnnxNode& node, KnownTensors& known, ModelBuilder& model);

Signal import_transpose(const NodeView& view);
Signal import_softmax(const NodeView& view);

}  // namespace tidemark::interop
