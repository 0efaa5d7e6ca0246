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
    PropertyValue::List resolved;
    for (WindowAxis& axis : window) {
        axis.pad_before = (axis.reach() - 1) / 2;
        axis.pad_after = axis.reach() - 1 - axis.pad_before;
        resolved.push_back(axis.pad_before == axis.pad_after
                               ? PropertyValue(axis.pad_before)
                               : PropertyValue(Shape{axis.pad_before, axis.pad_after}));
    }
    block.resolve("padding", resolved);
}

void pad_as_stated(const BlockContext& block, Window& window) {
    const PropertyValue::List padding = spread(block, "padding");
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        const Shape ends = padding[axis].is<PropertyValue::List>() ? padding[axis].shape()
                                                                   : Shape{padding[axis].integer()};
        window[axis].pad_before = ends.front();
        window[axis].pad_after = ends.back();
    }
}

}  // namespace

PropertySpec dims_property() {
    return {.name = "dims",
            .help = "Pins the number of spatial axes, so that any other input is an error.",
            .absent = "as the input",
            .most = 3};
}

std::size_t spatial_rank(const BlockContext& block, std::size_t fewest) {
    const std::size_t rank = block.shape(block.input()).size() - 2;
    if (const PropertyValue* dims = block.properties().find("dims");
        dims != nullptr && dims->integer() != static_cast<std::int64_t>(rank)) {
        reject("'dims' pins it to {}-D, but it receives {}", dims->integer(),
               sample_shape(block, block.input()));
    }
    if (rank < fewest) {
        reject("expects [C, L], [C, H, W] or [C, D, H, W], but receives {}",
               sample_shape(block, block.input()));
    }
    return rank;
}

Shape per_axis(const BlockContext& block, std::string_view property) {
    return PropertyValue(spread(block, property)).shape();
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
        pad_as_stated(block, window);
    }
    return window;
}

}  // namespace tidemark::blocks
