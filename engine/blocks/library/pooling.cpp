#include "engine/ir/ops/pooling.h"

#include <algorithm>

#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"

namespace tidemark::blocks {
namespace {

Window pool_window(BlockContext& block) {
    Window window = resolve_window(block);
    for (const WindowAxis& axis : window) {
        if (const std::int64_t padding = std::max(axis.pad_before, axis.pad_after);
            padding > axis.kernel / 2) {
            reject("a padding of {} is more than half of the kernel, {}", padding, axis.kernel);
        }
    }
    return window;
}

ValueId lower_max_pool(BlockContext& block) {
    const ops::MaxPool pool{pool_window(block)};
    return slide_over(block, pool, pool.window, {block.input()}, -1e30f);
}

ValueId lower_avg_pool(BlockContext& block) {
    const ops::AvgPool pool{pool_window(block), block["count_padding"].flag()};
    if (!pool.counts_padding) {
        refuse_padding(block, "set 'count_padding'");
    }
    return slide_over(block, pool, pool.window, {block.input()});
}

ValueId lower_global_avg_pool(BlockContext& block) {
    spatial_rank(block);
    const std::optional<ValueId> positions = block.positions_of(block.input());
    return positions
               ? gather_places(block, block.input(), *positions, {ops::PositionMask::Kind::mean})
               : block.emit(ops::SpatialMean{}, {block.input()});
}

ValueId lower_upsample(BlockContext& block) {
    refuse_padding(block);
    return block.emit(ops::Upsample{per_axis(block, "scale"), block["mode"] == "linear"},
                      {block.input()});
}

PropertySpecs pool_properties() {
    return {
        {.name = "kernel",
         .kind = PropertyKind::per_axis,
         .help = "The window's size.",
         .initial = 2},
        {.name = "stride",
         .kind = PropertyKind::per_axis,
         .help = "The step from one output to the next.",
         .absent = "the kernel"},
        {.name = "padding",
         .kind = PropertyKind::padding,
         .help = "Added at both ends or, for a pair, before and after; at most half the kernel.",
         .fallback = 0,
         .min = 0}};
}

Block max_pool_block() {
    return {.type = "max_pool",
            .title = "Max pool",
            .kind = BlockKind::pooling,
            .help = "Keeps the largest value in each window.",
            .properties = pool_properties(),
            .lower = lower_max_pool};
}

Block avg_pool_block() {
    PropertySpecs properties = pool_properties();
    properties.push_back({.name = "count_padding",
                          .kind = PropertyKind::flag,
                          .help = "Whether padding counts as zeros, or is left out of the mean.",
                          .fallback = true});
    return {.type = "avg_pool",
            .title = "Average pool",
            .kind = BlockKind::pooling,
            .help = "Takes the mean of each window.",
            .properties = std::move(properties),
            .lower = lower_avg_pool};
}

Block global_avg_pool_block() {
    return {.type = "global_avg_pool",
            .title = "Global average pool",
            .kind = BlockKind::pooling,
            .help = "Takes each channel's mean over all positions, giving [C].",
            .lower = lower_global_avg_pool};
}

Block upsample_block() {
    return {.type = "upsample",
            .title = "Upsample",
            .kind = BlockKind::pooling,
            .help = "Enlarges each spatial axis by a whole factor.",
            .properties = {{.name = "scale",
                            .kind = PropertyKind::per_axis,
                            .help = "The factor.",
                            .fallback = 2},
                           {.name = "mode",
                            .kind = PropertyKind::choice,
                            .help = "Nearest repeats values. Linear interpolates along every axis, "
                                    "without aligned corners.",
                            .fallback = "nearest",
                            .choices = {"nearest", "linear"}}},
            .lower = lower_upsample};
}

}  // namespace

std::vector<Block> pooling_blocks() {
    return {max_pool_block(), avg_pool_block(), global_avg_pool_block(), upsample_block()};
}

}  // namespace tidemark::blocks
