#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark {

/// One block of the network, once repeats are written out. Shapes have no batch.
struct BlockInfo {
    /// With repeat numbers, as weight names have it: "stage.3.conv1".
    std::string id;
    std::vector<Shape> inputs;
    Shape output;
    /// Its own, not those of blocks inside it.
    std::map<std::string, Shape> weights;

    bool operator==(const BlockInfo&) const = default;
};

/// What a frozen file records of the network.
struct Frozen {
    std::vector<BlockInfo> blocks;

    bool operator==(const Frozen&) const = default;
};

}  // namespace tidemark
