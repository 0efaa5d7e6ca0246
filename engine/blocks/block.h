#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "engine/model/graph.h"
#include "engine/model/property.h"

namespace tidemark {

class BlockContext;

/// Where the palette lists a block, and the colour of its card.
enum class BlockKind {
    terminal,
    dense,
    convolution,
    normalization,
    activation,
    pooling,
    shape,
    merge,
    group
};

std::string_view title_of(BlockKind kind);

constexpr std::size_t any_number = 1U << 16U;

/// Declares a type of block. The checks, the palette, the inspector and the reference page all
/// follow from this.
struct Block {
    std::string_view type;
    std::string_view title;
    BlockKind kind = BlockKind::shape;
    std::string_view help;
    PropertySpecs properties;
    /// The keys of its nested lists.
    std::vector<std::string_view> lists;
    std::size_t fewest_sources = 1;
    std::size_t most_sources = 1;
    bool has_weights = false;
    /// Emits the block's ops and returns its output, a ValueId. Shapes are inferred by doing this,
    /// so they cannot disagree with what runs. Throws an InputError if the input does not suit.
    std::size_t (*lower)(BlockContext& block) = nullptr;
};

/// A node of that type, unconnected, with its required properties filled in.
Node new_node(const Block& block);

}  // namespace tidemark
