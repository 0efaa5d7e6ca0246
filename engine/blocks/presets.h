#pragma once

#include <vector>

#include "engine/blocks/block.h"

namespace tidemark {

/// Something to add to a model: a new block, one with some settings made, or a ready-made group.
struct Preset {
    /// Its heading in the palette.
    std::string section;
    std::string title;
    BlockKind kind = BlockKind::group;
    std::string help;
    /// Unconnected.
    Node node;
};

/// In the palette's order: the input and output; the lazy, cached, depthwise and reversible blocks;
/// the stages; then the catalogue by kind.
const std::vector<Preset>& presets();

}  // namespace tidemark
