#pragma once

#include <vector>

#include "engine/blocks/block.h"

namespace tidemark {

/// Something to add to a model: a new block, or a ready-made group.
struct Preset {
    std::string_view title;
    BlockKind kind = BlockKind::group;
    std::string_view help;
    /// Unconnected. No two presets' nodes have the same id.
    Node node;
};

/// One for each type of block, then the ready-made groups.
const std::vector<Preset>& presets();

}  // namespace tidemark
