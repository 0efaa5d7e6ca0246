#pragma once

#include <optional>

#include "engine/analysis/quick_fixes.h"

namespace tidemark {

/// For a network that has several dense layers or convolutions and no activation, and so can learn
/// no more than one of them: a ReLU for the first.
std::optional<Fix> find_missing_activation(const Model& model);

}  // namespace tidemark
