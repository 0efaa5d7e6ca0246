#pragma once

#include "engine/compiler/frontend/lower.h"

namespace tidemark {

/// Moves each Select up past the ops that treat every position alike, if nothing else reads them.
/// A classifier's last layer then works on the class token alone, but for its keys and values. It
/// comes before differentiation.
void hoist_selections(Lowering& lowering);

}  // namespace tidemark
