#pragma once

#include "engine/interop/onnx/import/operators/node_view.h"

namespace tidemark::interop {

// The operators that work along spatial axes.

Signal import_conv(const NodeView& view);
Signal import_conv_transpose(const NodeView& view);
/// MaxPool and AveragePool.
Signal import_pool(const NodeView& view);
/// GlobalAveragePool, GlobalMaxPool, and ReduceMean and ReduceMax over all spatial axes.
Signal import_global_pool(const NodeView& view);
/// Resize and Upsample.
Signal import_resize(const NodeView& view);
/// Keras upsamples an axis by a Tile of a new axis after it.
Signal import_tile(const NodeView& view);
Signal import_pad(const NodeView& view);
Signal import_depth_to_space(const NodeView& view);

}  // namespace tidemark::interop
