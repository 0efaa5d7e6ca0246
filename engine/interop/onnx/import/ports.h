#pragma once

#include "engine/interop/onnx/import/layouts.h"

namespace tidemark::interop {

// The two ends of a graph.

/// Throws an InputError unless there is one input, of floats, and one output.
void check_ports(const OnnxGraph& graph);

/// With a size that stands for the batch. `sample` may be empty, to go by `stated`, the shape in
/// the metadata, where the file's axes leave a size free.
Shape find_input_shape(const OnnxGraph& graph, Shape sample, const Shape& stated);

/// Adds the input block. `shape` has the batch.
Signal import_input(ModelBuilder& model, const OnnxGraph& graph, const Shape& shape);

/// Adds the output block, with the loss that the result calls for.
std::vector<Layer> import_output(ModelBuilder model, Signal result);

}  // namespace tidemark::interop
