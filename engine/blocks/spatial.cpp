#include "engine/blocks/spatial.h"

#include "engine/blocks/common.h"
#include "engine/support/text.h"

namespace tidemark::blocks {
namespace {

PropertyValue::List spread(const BlockContext& block, std::string_view property) {
    const std::size_t rank = spatial_rank(block);
    const PropertyValue& value = block[property];
    if (!value.is<PropertyValue::List>()) {
        PropertyValue::List copies(rank, value);
        return copies;
    }
    if (value.list().size() != rank) {
        reject("'{}' has {}, but the input {} has {} spatial {}", property,
               counted(std::ssize(value.list()), "value"), sample_shape(block, block.input()), rank,
               rank == 1 ? "axis" : "axes");
    }
    return value.list();
}

/// The padding does not depend on the input's size, so a frozen model suits any size.
void pad_to_same(BlockContext& block, Window& window) {
    const bool transposed = block.properties().find("output_padding") != nullptr;
    PropertyValue::List resolved;
    for (WindowAxis& axis : window) {
        const std::int64_t total =
            transposed
                ? axis.reach() - axis.stride + per_axis(block, "output_padding")[resolved.size()]
                : axis.reach() - 1;
        if (total < 0) {
            reject(
                "a kernel that spans {} cannot give {} times the input's size; add {} to "
                "'output_padding'",
                axis.reach(), axis.stride, -total);
        }
        axis.pad_before = total / 2;
        axis.pad_after = total - axis.pad_before;
        resolved.push_back(axis.pad_before == axis.pad_after
                               ? PropertyValue(axis.pad_before)
                               : PropertyValue(Shape{axis.pad_before, axis.pad_after}));
    }
    block.resolve("padding", resolved);
}

}  // namespace

std::size_t spatial_rank(const BlockContext& block) {
    const std::size_t rank = block.shape(block.input()).size() - 2;
    if (rank == 0) {
        reject("expects [C, L], [C, H, W] or [C, D, H, W], but receives {}",
               sample_shape(block, block.input()));
    }
    return rank;
}

Shape per_axis(const BlockContext& block, std::string_view property) {
    return PropertyValue(spread(block, property)).shape();
}

void pad_as_stated(const BlockContext& block, std::string_view property, Window& window) {
    const PropertyValue::List padding = spread(block, property);
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        const Shape ends = padding[axis].is<PropertyValue::List>() ? padding[axis].shape()
                                                                   : Shape{padding[axis].integer()};
        window[axis].pad_before = ends.front();
        window[axis].pad_after = ends.back();
    }
}

Window resolve_window(BlockContext& block) {
    const auto has = [&](std::string_view name) {
        return block.properties().find(name) != nullptr;
    };
    const Shape kernel = per_axis(block, "kernel");
    const Shape stride = has("stride") ? per_axis(block, "stride") : kernel;
    const Shape dilation = has("dilation") ? per_axis(block, "dilation") : Shape(kernel.size(), 1);
    Window window;
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
        window.push_back({kernel[axis], stride[axis], dilation[axis]});
    }
    if (block["padding"] == "same") {
        pad_to_same(block, window);
    } else {
        pad_as_stated(block, "padding", window);
    }
    return window;
}

}  // namespace tidemark::blocks
