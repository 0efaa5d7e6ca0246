#pragma once

#include "engine/compiler/frontend/signature.h"

namespace tidemark {

/// Where an output's logits come from a wide dense layer at each position, emits that layer and the
/// cross-entropy as one op, so that nothing needs the logits. Unless it `trains`, that also gives
/// the output's metrics. Empty for any other output.
std::optional<LossValues> fuse_head(Program& program, ModelOutput& output, bool trains);

}  // namespace tidemark
