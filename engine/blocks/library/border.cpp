#include "engine/blocks/common.h"
#include "engine/blocks/declarations.h"
#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/support/error.h"

namespace tidemark::blocks {
namespace {

/// What is added to, or cut from, the two ends of each spatial axis. `sign` is 1 to grow and -1 to
/// shrink. Of an odd number, the one more is at the far end.
Window find_borders(BlockContext& block, std::string_view amount, std::int64_t sign) {
    refuse_padding(block);
    const Shape size = block.shape(block.input());
    const Shape other = block.shape(block.inputs().back());
    const std::int64_t multiple = block["multiple"].integer();
    if (other.size() != size.size() || block[amount] == "same") {
        reject("needs numbers in '{}', and any second source with the first's axes", amount);
    }
    Window borders(spatial_rank(block));
    pad_as_stated(block, amount, borders);
    for (std::size_t axis = 2; axis < size.size(); ++axis) {
        WindowAxis& ends = borders[axis - 2];
        const std::int64_t stated = size[axis] + sign * (ends.pad_before + ends.pad_after);
        const std::int64_t rounded = (stated + (sign > 0 ? multiple - 1 : 0)) / multiple * multiple;
        const std::int64_t wanted = block.inputs().size() > 1 ? other[axis] : rounded;
        const std::int64_t more = sign * (wanted - stated);
        if (more < 0 || wanted < 1) {
            reject("cannot {} {} to {} along an axis", sign > 0 ? "pad" : "crop",
                   sample_shape(block, block.input()), wanted);
        }
        ends.pad_before += more / 2;
        ends.pad_after += more - more / 2;
    }
    return borders;
}

ValueId lower_pad(BlockContext& block) {
    ValueId x = block.input();
    std::size_t axis = 2;
    for (const WindowAxis& ends : find_borders(block, "padding", 1)) {
        if (const std::int64_t size = block.shape(x)[axis]; ends != WindowAxis{}) {
            x = block.emit(
                ops::Pad{{axis, ends.pad_before, size}, ends.pad_before + size + ends.pad_after},
                {x});
        }
        ++axis;
    }
    return x;
}

ValueId lower_crop(BlockContext& block) {
    ValueId x = block.input();
    std::size_t axis = 2;
    for (const WindowAxis& ends : find_borders(block, "cropping", -1)) {
        if (const std::int64_t size = block.shape(x)[axis]; ends != WindowAxis{}) {
            x = block.emit(
                ops::Slice{axis, ends.pad_before, size - ends.pad_before - ends.pad_after}, {x});
        }
        ++axis;
    }
    return x;
}

PropertySpecs border_properties(std::string_view amount) {
    return {{.name = amount,
             .kind = PropertyKind::padding,
             .help = "At both ends of each axis or, for a pair, before and after.",
             .fallback = 0,
             .min = 0},
            {.name = "multiple",
             .help = "Goes on, evenly at both ends, until this divides each size.",
             .fallback = 1}};
}

Block pad_block() {
    return {
        .type = "pad",
        .title = "Pad",
        .kind = BlockKind::shape,
        .help = "Puts zeros around its input. With a second source, it grows to that one's size.",
        .properties = border_properties("padding"),
        .max_sources = 2,
        .lower = lower_pad};
}

Block crop_block() {
    return {
        .type = "crop",
        .title = "Crop",
        .kind = BlockKind::shape,
        .help =
            "Cuts off its input's borders. With a second source, it shrinks to that one's size.",
        .properties = border_properties("cropping"),
        .max_sources = 2,
        .lower = lower_crop};
}

}  // namespace

std::vector<Block> border_blocks() {
    return {pad_block(), crop_block()};
}

}  // namespace tidemark::blocks
