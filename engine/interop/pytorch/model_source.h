#pragma once

#include <string>

#include "engine/interop/snapshot.h"

namespace tidemark::interop {

/// The text of model.py. Throws an InputError that names any block that PyTorch has no form for.
std::string format_model_source(const Snapshot& snapshot);

/// For a table model that leaves as ONNX: a module whose `encode()` makes its input of a table.
std::string format_table_source(const Snapshot& snapshot);

}  // namespace tidemark::interop
