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
    recurrent,
    attention,
    normalization,
    activation,
    pooling,
    shape,
    merge,
    group,
    reversible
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
    /// The keys of its nested lists. One that a node leaves out is a copy of the first.
    std::vector<std::string_view> lists;
    std::size_t min_sources = 1;
    std::size_t max_sources = 1;
    bool has_weights = false;
    /// Emits the block's ops and returns its output, a ValueId. Shapes are inferred by doing this,
    /// so they cannot disagree with what runs. Throws an InputError if the input does not suit.
    std::size_t (*lower)(BlockContext& block) = nullptr;
    /// What "auto" must be for the block to have this `weight`, if it is not the first axis.
    std::int64_t (*outputs_of)(const Shape& weight, const PropertyView& properties) = nullptr;
    /// What a new node's first list holds, as JSON.
    std::string_view first_nodes = "[]";
};

/// A node of that type, unconnected, with its required properties filled in.
Node new_node(const Block& block);

/// Turns every node of a type into a `block`, in nested lists too. Each keeps its id, its wires,
/// and the properties and first list that the new type can use.
void replace_nodes_of_type(Graph& graph, std::string_view type, const Block& block);

}  // namespace tidemark
