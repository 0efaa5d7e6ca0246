#pragma once

#include "engine/backends/accelerator.h"

namespace tidemark {

/// Loads the CUDA back end: the file that TIDEMARK_CUDA_MODULE names, or else the one beside the
/// program or in its installation. Throws a MissingDevice that says what this machine lacks.
std::unique_ptr<Accelerator> open_cuda();

}  // namespace tidemark
