#pragma once

#include "engine/interop/onnx/import/operators/node_view.h"

namespace tidemark::interop {

// The operators that take a part of a tensor. They become `slice`, `crop` or `select`.

Signal import_slice(const NodeView& view);
Signal import_gather(const NodeView& view);
/// own::split.
Signal import_split(const NodeView& view);

}  // namespace tidemark::interop
