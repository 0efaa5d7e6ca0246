#pragma once

#include <string_view>
#include <vector>

#include "engine/blocks/block.h"

namespace tidemark {

/// Every type of block.
const std::vector<Block>& catalogue();

/// Null for an unknown type.
const Block* find_block(std::string_view type);

/// A message for each way in which a node departs from its type's declaration.
std::vector<std::string> find_faults(const Node& node);

/// Any number, for a node of an unknown type.
std::size_t max_sources_of(const Node& node);

}  // namespace tidemark
