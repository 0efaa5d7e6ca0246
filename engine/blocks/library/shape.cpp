#include <algorithm>
#include <numeric>

#include "engine/blocks/common.h"
#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::blocks {
namespace {

ValueId lower_flatten(BlockContext& block) {
    const Extent x(block.shape(block.input()));
    return block.emit(ops::Reshape{{x.batch, x.channels * x.positions}},
                      {masked(block, block.input())});
}

ValueId lower_reshape(BlockContext& block) {
    refuse_padding(block);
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

/// The values of x, read as samples of `sizes`, in a shape that is still to be set.
/// Each turn brings the next axis to its place by rotating the axes from there on. That takes
/// [A, B, C] to [A, C, B], which is what folding C neighbours of [A, B * C] into channels does.
ValueId permute_values(BlockContext& block, ValueId x, Shape sizes, const Shape& order) {
    Shape axes(sizes.size());
    std::iota(axes.begin(), axes.end(), 0);
    for (std::ptrdiff_t place = 0; place < std::ssize(order); ++place) {
        const auto found = std::ranges::find(axes, order[place]) - axes.begin();
        if (found == place) {
            continue;
        }
        const std::int64_t settled = element_count({sizes.begin(), sizes.begin() + place});
        const std::int64_t moved = element_count({sizes.begin() + found, sizes.end()});
        x = block.emit(ops::Reshape{{block.batch(), settled, element_count(sizes) / settled}}, {x});
        x = block.emit(ops::SpaceToDepth{moved}, {x});
        for (Shape* list : {&axes, &sizes}) {
            std::rotate(list->begin() + place, list->begin() + found, list->end());
        }
    }
    return x;
}

ValueId lower_permute(BlockContext& block) {
    refuse_padding(block);
    const Shape order = block["order"].shape();
    const Shape sizes = without_batch(block.shape(block.input()));
    Shape axes(sizes.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(order, axes)) {
        reject("'order' must name each axis of {} once, from 0, but is {}", to_string(sizes),
               to_string(order));
    }
    Shape permuted = order;
    std::ranges::transform(order, permuted.begin(), [&](std::int64_t axis) { return sizes[axis]; });
    return block.emit(ops::Reshape{with_batch(block.batch(), permuted)},
                      {permute_values(block, block.input(), sizes, order)});
}

ValueId lower_slice(BlockContext& block) {
    const std::int64_t channels = block.shape(block.input())[1];
    const std::int64_t start = block["start"].integer();
    const std::int64_t count =
        block.properties().get("count", &PropertyValue::integer).value_or(channels - start);
    if (count < 1 || start + count > channels) {
        reject("{} has no channel {}", sample_shape(block, block.input()),
               std::max(start, start + count - 1));
    }
    return block.emit(ops::Slice{1, start, count}, {block.input()});
}

ValueId lower_channel_shuffle(BlockContext& block) {
    refuse_padding(block);
    const Shape shape = block.shape(block.input());
    const Extent x(shape);
    const std::int64_t groups = block["groups"].integer();
    if (x.channels % groups != 0) {
        reject("{} groups do not divide its {} channels", groups, x.channels);
    }
    const Shape grouped{groups, x.channels / groups, x.positions};
    return block.emit(ops::Reshape{shape},
                      {permute_values(block, block.input(), grouped, {1, 0, 2})});
}

ValueId lower_space_to_depth(BlockContext& block) {
    refuse_padding(block);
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
    refuse_padding(block);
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

Block flatten_block() {
    return {.type = "flatten",
            .title = "Flatten",
            .kind = BlockKind::shape,
            .help = "Lays each sample out as one row, channel by channel, as PyTorch does.",
            .lower = lower_flatten};
}

Block reshape_block() {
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
              .min = -1}},
        .lower = lower_reshape};
}

Block permute_block() {
    return {.type = "permute",
            .title = "Permute",
            .kind = BlockKind::shape,
            .help = "Puts each sample's axes in another order, as PyTorch's permute does.",
            .properties = {{.name = "order",
                            .kind = PropertyKind::shape,
                            .help = "The input's axes, from 0, in their new order: [2, 0, 1] takes "
                                    "[H, W, C] to [C, H, W].",
                            .initial = PropertyValue(Shape{2, 0, 1}),
                            .min = 0}},
            .lower = lower_permute};
}

Block slice_block() {
    return {.type = "slice",
            .title = "Slice",
            .kind = BlockKind::shape,
            .help = "Keeps a range of the channels, as one part of PyTorch's chunk or split.",
            .properties = {{.name = "start",
                            .help = "The first channel that it keeps, from 0.",
                            .fallback = 0,
                            .min = 0},
                           {.name = "count",
                            .help = "How many channels it keeps.",
                            .absent = "the rest"}},
            .lower = lower_slice};
}

Block channel_shuffle_block() {
    return {.type = "channel_shuffle",
            .title = "Channel shuffle",
            .kind = BlockKind::shape,
            .help =
                "Interleaves groups of channels, as PyTorch's ChannelShuffle, so that the next "
                "split or grouped convolution mixes them.",
            .properties = {{.name = "groups",
                            .help = "How many groups the channels are split into.",
                            .initial = 2}},
            .lower = lower_channel_shuffle};
}

Block space_to_depth_block() {
    return {.type = "space_to_depth",
            .title = "Space to depth",
            .kind = BlockKind::shape,
            .help =
                "Folds neighbouring positions into channels, as PyTorch's PixelUnshuffle. It loses "
                "nothing, so it suits a reversible network.",
            .properties = {factor_property()},
            .lower = lower_space_to_depth};
}

Block depth_to_space_block() {
    return {.type = "depth_to_space",
            .title = "Depth to space",
            .kind = BlockKind::shape,
            .help = "Unfolds channels into neighbouring positions, as PyTorch's PixelShuffle.",
            .properties = {factor_property()},
            .lower = lower_depth_to_space};
}

}  // namespace

std::vector<Block> shape_blocks() {
    return {flatten_block(),         reshape_block(),        permute_block(),       slice_block(),
            channel_shuffle_block(), space_to_depth_block(), depth_to_space_block()};
}

}  // namespace tidemark::blocks
