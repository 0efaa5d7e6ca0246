#include "engine/blocks/catalogue.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/blocks/declarations.h"
#include "engine/model/settings.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Any block may state `buffers` for itself, any between the input and the output may be bypassed,
/// and any that can take spatial axes may pin their number.
Block with_common_properties(Block block) {
    if (block.kind != BlockKind::terminal && block.kind != BlockKind::dense) {
        block.properties.push_back(
            {.name = "dims",
             .help = "Pins the number of spatial axes, so that any other input is an error.",
             .absent = "as the input",
             .max = 3});
    }
    if (block.has_weights || !block.lists.empty()) {
        block.properties.push_back(
            {.name = "frozen",
             .kind = PropertyKind::flag,
             .help = "Keeps the weights of the block, and of those inside it, as they are. A "
                     "frozen batch norm uses its running statistics.",
             .fallback = false});
        block.properties.push_back(
            {.name = "lr_factor",
             .kind = PropertyKind::number,
             .help = "Multiplies the learning rate for the block, and for those inside it.",
             .fallback = 1,
             .min = 0,
             .max = 1e6});
    }
    PropertySpec buffers = *find_spec(memory_section().specs, "buffers");
    buffers.fallback.reset();
    buffers.absent = "inherited";
    block.properties.push_back(std::move(buffers));
    if (block.kind != BlockKind::terminal) {
        block.properties.push_back({.name = "bypass",
                                    .kind = PropertyKind::flag,
                                    .help = "Leaves the block out, and passes its first source on.",
                                    .fallback = false});
    }
    return block;
}

}  // namespace

const std::vector<Block>& catalogue() {
    static const std::vector<Block> all = [] {
        std::vector<Block> found;
#define TIDEMARK_BLOCKS(name) \
    std::ranges::transform(blocks::name(), std::back_inserter(found), with_common_properties);
#include "engine/blocks/catalogue.def"
#undef TIDEMARK_BLOCKS
        return found;
    }();
    return all;
}

const Block* find_block(std::string_view type) {
    const auto found = std::ranges::find(catalogue(), type, &Block::type);
    return found == catalogue().end() ? nullptr : &*found;
}

std::vector<std::string> find_faults(const Node& node) {
    const Block* block = find_block(node.type);
    if (block == nullptr) {
        std::vector<std::string_view> types(catalogue().size());
        std::ranges::transform(catalogue(), types.begin(), &Block::type);
        return {unknown_name("type", node.type, types)};
    }
    std::vector<std::string> faults = find_faults(block->properties, node.properties);
    for (const auto& [key, list] : node.lists) {
        if (std::ranges::count(block->lists, key) == 0) {
            faults.push_back(unknown_name("list", key, block->lists));
        }
    }
    if (!block->lists.empty() && !node.lists.contains(block->lists.front())) {
        faults.push_back(fmt::format("needs '{}', a list of blocks", block->lists.front()));
    }
    return faults;
}

std::size_t max_sources_of(const Node& node) {
    const Block* block = find_block(node.type);
    return block == nullptr ? any_number : block->max_sources;
}

}  // namespace tidemark
