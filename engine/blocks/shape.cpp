#include <algorithm>

#include "engine/blocks/common.h"
#include "engine/blocks/spatial.h"

namespace tidemark::blocks {
namespace {

ValueId lower_flatten(BlockContext& block) {
    const Extent x(block.shape(block.input()));
    return block.emit(ops::Reshape{{x.batch, x.channels * x.positions}}, {block.input()});
}

ValueId lower_reshape(BlockContext& block) {
    const Shape stated = block["shape"].shape();
    if (std::ranges::count(stated, 0) > 0 || std::ranges::count(stated, -1) > 1) {
        reject("'shape' takes sizes from 1, and at most one -1, not {}", to_string(stated));
    }
    const std::int64_t values = element_count(without_batch(block.shape(block.input())));
    Shape shape = stated;
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        *open = values / element_count(shape);
        block.resolve("shape", PropertyValue(shape));
    }
    if (element_count(shape) != values) {
        reject("the {} values of {} do not fill {}", values, sample_shape(block, block.input()),
               to_string(stated));
    }
    return block.emit(ops::Reshape{with_batch(block.batch(), shape)}, {block.input()});
}

ValueId lower_space_to_depth(BlockContext& block) {
    const std::int64_t factor = block["factor"].integer();
    const Shape x = block.shape(block.input());
    if (std::ranges::any_of(std::span(x).last(spatial_rank(block)),
                            [&](auto size) { return size % factor != 0; })) {
        reject("a factor of {} does not divide each spatial axis of {}", factor,
               sample_shape(block, block.input()));
    }
    return block.emit(ops::SpaceToDepth{factor}, {block.input()});
}

ValueId lower_depth_to_space(BlockContext& block) {
    const std::int64_t factor = block["factor"].integer();
    const std::int64_t corners = element_count(Shape(spatial_rank(block), factor));
    if (block.shape(block.input())[1] % corners != 0) {
        reject("expects a multiple of {} channels, but receives {}", corners,
               sample_shape(block, block.input()));
    }
    return block.emit(ops::DepthToSpace{factor}, {block.input()});
}

PropertySpec factor_property() {
    return {.name = "factor", .help = "By how much each spatial axis changes.", .fallback = 2};
}

}  // namespace

Block flatten() {
    return {.type = "flatten",
            .title = "Flatten",
            .kind = BlockKind::shape,
            .help = "Lays each sample out as one row, channel by channel, as PyTorch does.",
            .lower = lower_flatten};
}

Block reshape() {
    return {
        .type = "reshape",
        .title = "Reshape",
        .kind = BlockKind::shape,
        .help = "Gives each sample another shape, with its values in PyTorch's order.",
        .properties =
            {{.name = "shape",
              .kind = PropertyKind::shape,
              .help = "The new shape, channels first. One size may be -1, for whatever is left.",
              .initial = PropertyValue(Shape{-1, 1, 1}),
              .least = -1}},
        .lower = lower_reshape};
}

Block space_to_depth() {
    return {.type = "space_to_depth",
            .title = "Space to depth",
            .kind = BlockKind::shape,
            .help =
                "Folds neighbouring positions into channels, as PyTorch's PixelUnshuffle. It loses "
                "nothing, so it suits a reversible network.",
            .properties = {factor_property()},
            .lower = lower_space_to_depth};
}

Block depth_to_space() {
    return {.type = "depth_to_space",
            .title = "Depth to space",
            .kind = BlockKind::shape,
            .help = "Unfolds channels into neighbouring positions, as PyTorch's PixelShuffle.",
            .properties = {factor_property()},
            .lower = lower_depth_to_space};
}

}  // namespace tidemark::blocks
