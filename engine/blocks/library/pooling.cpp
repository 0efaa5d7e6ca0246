#include "engine/ir/ops/pooling.h"

#include <algorithm>

#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/rearrange.h"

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

/// With what a last, partial window reaches beyond the padding, if `ceil_mode` asks for one. As in
/// PyTorch, no window starts in the padding after the input.
Window rounded_up(BlockContext& block, Window window) {
    if (!block["ceil_mode"].flag()) {
        return window;
    }
    refuse_padding(block, "leave 'ceil_mode' out");
    const Shape shape = block.shape(block.input());
    for (std::size_t place = 0; place < window.size(); ++place) {
        WindowAxis& axis = window[place];
        const std::int64_t end = axis.pad_before + shape[place + 2];
        const std::int64_t room = end + axis.pad_after - axis.kernel;
        const std::int64_t last = (room + axis.stride - 1) / axis.stride * axis.stride;
        if (room > -axis.stride && last < end) {
            axis.pad_after += last - room;
        }
    }
    return window;
}

ValueId lower_max_pool(BlockContext& block) {
    const ops::MaxPool pool{rounded_up(block, pool_window(block))};
    return slide_over(block, pool, pool.window, {block.input()}, -1e30f);
}

/// Padding that counts is made part of the input, as what a window reaches beyond it never counts.
ValueId average_partial_windows(BlockContext& block, const Window& stated, Window window) {
    ValueId x = block.input();
    for (std::size_t place = 0; place < window.size(); ++place) {
        const WindowAxis& ends = stated[place];
        const std::int64_t size = block.shape(x)[place + 2];
        if (const std::int64_t zeros = ends.pad_before + ends.pad_after; zeros > 0) {
            x = block.emit(ops::Pad{{place + 2, ends.pad_before, size}, size + zeros}, {x});
        }
        window[place].pad_before = 0;
        window[place].pad_after -= ends.pad_after;
    }
    return block.emit(ops::AvgPool{window, false}, {x});
}

ValueId lower_avg_pool(BlockContext& block) {
    const Window stated = pool_window(block);
    const ops::AvgPool pool{rounded_up(block, stated), block["count_padding"].flag()};
    if (!pool.counts_padding) {
        refuse_padding(block, "set 'count_padding'");
    } else if (pool.window != stated) {
        return average_partial_windows(block, stated, pool.window);
    }
    return slide_over(block, pool, pool.window, {block.input()});
}

ValueId lower_global_avg_pool(BlockContext& block) {
    spatial_rank(block);
    const std::optional<ValueId> positions = block.positions_of(block.input());
    return positions ? mean_of_places(block, block.input(), *positions)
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
         .min = 0},
        {.name = "ceil_mode",
         .kind = PropertyKind::flag,
         .help = "Rounds the output's size up, so that a last window may be partial.",
         .fallback = false}};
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
