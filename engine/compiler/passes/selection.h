#pragma once

#include "engine/compiler/frontend/lower.h"

namespace tidemark {

/// Moves each Select up past the ops that treat every position alike, if nothing else reads them.
/// A classifier's last feed-forward layers then work on the class token alone. It comes before
/// differentiation.
void hoist_selections(Lowering& lowering);

}  // namespace tidemark
