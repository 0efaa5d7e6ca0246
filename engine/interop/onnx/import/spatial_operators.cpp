#include "engine/interop/onnx/import/spatial_operators.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/window_sizes.h"
#include "engine/model/property.h"

namespace tidemark::interop {

namespace {

/// An attribute with a number for each of `count` places.
Shape sizes_in(const OnnxNode& node, std::string_view key, std::size_t count,
               std::int64_t fallback) {
    Shape sizes = node.attribute(key, Shape(count, fallback));
    const auto is_sound = [&](std::int64_t size) {
        return size >= fallback && size <= static_cast<std::int64_t>(PropertySpec{}.max);
    };
    if (sizes.size() != count || !std::ranges::all_of(sizes, is_sound)) {
        reject("its {} {} do not suit its input", key, to_string(sizes));
    }
    return sizes;
}

/// What `auto_pad` asks for: as many outputs as strides fit or, if transposed, a stride for each
/// input.
void pad_automatically(WindowAxis& axis, std::int64_t size, bool transposed, bool odd_one_after) {
    const std::int64_t last_step = transposed ? axis.stride : (size - 1) % axis.stride + 1;
    const std::int64_t total =
        std::max<std::int64_t>(axis.reach() - last_step, transposed ? -axis.stride : 0);
    axis.pad_before = odd_one_after ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
}

Window window_of(const NodeView& view, const Shape& kernel) {
    const Shape positions = without_batch(view.signal().shape);
    const std::size_t rank = positions.size();
    if (kernel.size() != rank) {
        reject("its kernel {} does not suit its input {}", to_string(kernel),
               to_string(view.signal().shape));
    }
    const Shape strides = sizes_in(view.node, "strides", rank, 1);
    const Shape dilations = sizes_in(view.node, "dilations", rank, 1);
    const Shape pads = sizes_in(view.node, "pads", 2 * rank, 0);
    const std::string automatic = view.node.text("auto_pad", "NOTSET");
    if (automatic != "NOTSET" && !are_all(pads, 0)) {
        reject("it has both 'pads' and an 'auto_pad'");
    }
    if (!std::set<std::string>{"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}.contains(automatic)) {
        reject("its 'auto_pad' is '{}', which ONNX does not define", automatic);
    }
    if (view.node.attribute("kernel_shape", Shape{}) != kernel &&
        (view.node.attributes.contains("kernel_shape") || view.node.op.ends_with("Pool"))) {
        reject("its 'kernel_shape' is missing, or is not that of its weight");
    }
    Window window;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        window.push_back(
            {kernel[axis], strides[axis], dilations[axis], pads[axis], pads[rank + axis]});
        if (automatic.starts_with("SAME")) {
            pad_automatically(window.back(), positions[axis], view.node.op == "ConvTranspose",
                              automatic == "SAME_UPPER");
        }
    }
    return window;
}

PropertyValue padding_of(const Window& window) {
    PropertyValue::List by_axis;
    for (const WindowAxis& axis : window) {
        by_axis.push_back(axis.pad_before == axis.pad_after
                              ? PropertyValue(axis.pad_before)
                              : PropertyValue(Shape{axis.pad_before, axis.pad_after}));
    }
    return compact(by_axis);
}

Properties window_properties(const Window& window) {
    return {{"kernel", compact(sizes_of(window, &WindowAxis::kernel))},
            {"stride", compact(sizes_of(window, &WindowAxis::stride))},
            {"padding", padding_of(window)}};
}

/// `properties` are those that the type has beside its window and its bias.
Signal add_convolution(const NodeView& view, const std::string& type, Properties properties) {
    const Window window = window_of(view, without_batch(without_batch(view.constant(1).shape)));
    properties.merge(window_properties(window));
    properties["dilation"] = compact(sizes_of(window, &WindowAxis::dilation));
    properties["bias"] = view.optional_constant(2) != nullptr;
    Weights weights;
    weights["weight"] = view.weight(1);
    if (properties["bias"].flag()) {
        weights["bias"] = view.weight(2);
    }
    return view.add(type, std::move(properties), std::move(weights));
}

std::int64_t filter_size(const NodeView& view, std::size_t axis) {
    const Shape& filter = view.constant(1).shape;
    if (filter.size() < 3 || element_count(filter) == 0) {
        reject("its weight of {} is no filter", to_string(filter));
    }
    return filter[axis];
}

void check_pool(const NodeView& view, const Window& window) {
    const Shape positions = without_batch(view.signal().shape);
    for (std::size_t place = 0; place < window.size(); ++place) {
        const WindowAxis& axis = window[place];
        if (axis.dilation != 1) {
            reject("it has 'dilations', and Tidemark's pools have none");
        }
        if (view.node.integer("ceil_mode", 0) != 0 &&
            (positions[place] + axis.pad_before + axis.pad_after - axis.kernel) % axis.stride !=
                0) {
            reject("its ceil_mode adds a partial window, and Tidemark's pools round down");
        }
    }
}

void check_reduces_positions(const NodeView& view) {
    const std::size_t rank = view.signal().shape.size() + 1;
    std::set<std::size_t> axes;
    for (const std::int64_t axis : list_operand(view.node, "axes", view.optional_constant(1))) {
        axes.insert(place_of_axis(axis, rank));
    }
    if (axes.empty() || *axes.begin() != 2 || axes.size() != rank - 2) {
        reject("Tidemark takes a mean only over all spatial axes");
    }
}

/// Whether the node is of an opset before 11, which had one way to place the outputs.
bool is_early_resize(const OnnxNode& node) {
    return node.inputs.size() <= 2;
}

/// For every axis, the batch included.
std::vector<double> resize_factors(const NodeView& view) {
    const Shape shape = with_batch(view.known.batch, view.signal().shape);
    const Constant* sizes = view.optional_constant(3);
    const Constant& stated =
        sizes != nullptr ? *sizes : view.constant(is_early_resize(view.node) ? 1 : 2);
    const Shape axes = view.node.attribute("axes", Shape{});
    if (stated.shape != Shape{std::ssize(axes.empty() ? shape : axes)}) {
        reject("it does not have one scale or size for each axis");
    }
    std::vector<double> factors(shape.size(), 1);
    const std::vector<float> values = stated.floats();
    for (std::size_t index = 0; index < values.size(); ++index) {
        const std::size_t axis = axes.empty() ? index : place_of_axis(axes[index], shape.size());
        factors[axis] = values[index] / (sizes != nullptr ? static_cast<double>(shape[axis]) : 1);
    }
    return factors;
}

/// Several settings come to the same for whole factors.
void check_resize_rule(const OnnxNode& node, const std::string& mode) {
    const bool is_early = is_early_resize(node);
    const std::string coordinates =
        node.text("coordinate_transformation_mode", is_early ? "asymmetric" : "half_pixel");
    const std::string rounding =
        node.text("nearest_mode", is_early ? "floor" : "round_prefer_floor");
    const bool is_centred = coordinates == "half_pixel" || coordinates == "pytorch_half_pixel" ||
                            coordinates == "half_pixel_symmetric";
    const bool repeats = is_centred ? rounding.starts_with("round")
                                    : coordinates == "asymmetric" && rounding == "floor";
    if (!(mode == "linear" && is_centred) && !(mode == "nearest" && repeats)) {
        reject(
            "it is {} with {} coordinates, and Tidemark only repeats values, or interpolates "
            "linearly without aligned corners",
            mode, coordinates);
    }
    if (node.text("keep_aspect_ratio_policy", "stretch") != "stretch") {
        reject("it keeps the aspect ratio, which Tidemark does not");
    }
}

}  // namespace

Signal import_conv(const NodeView& view) {
    const std::int64_t groups = view.node.integer("group", 1);
    const std::int64_t channels = filter_size(view, 0);
    if (groups > 1 && groups == view.signal().shape.front()) {
        return add_convolution(view, "depthwise_conv", {{"multiplier", channels / groups}});
    }
    return add_convolution(view, "conv", {{"channels", channels}, {"groups", groups}});
}

Signal import_conv_transpose(const NodeView& view) {
    if (view.node.attributes.contains("output_shape")) {
        reject("it states an output_shape, and Tidemark needs its pads");
    }
    const std::int64_t groups = view.node.integer("group", 1);
    const Shape extra = sizes_in(view.node, "output_padding", view.signal().shape.size() - 1, 0);
    if (view.node.text("auto_pad", "").starts_with("SAME") && !are_all(extra, 0)) {
        reject("it has both auto_pad and output_padding, and Tidemark needs its pads");
    }
    return add_convolution(view, "conv_transpose",
                           {{"channels", element_count({filter_size(view, 1), groups})},
                            {"groups", groups},
                            {"output_padding", compact(extra)}});
}

Signal import_pool(const NodeView& view) {
    const Window window =
        window_of(view, sizes_in(view.node, "kernel_shape", view.signal().shape.size() - 1, 1));
    check_pool(view, window);
    if (window == Window(window.size())) {
        return view.signal();  // an adaptive pool to the size that its input has
    }
    Properties properties = window_properties(window);
    if (properties["stride"] == properties["kernel"]) {
        properties.erase("stride");
    }
    if (view.node.op == "AveragePool" && properties["padding"] != PropertyValue(0)) {
        properties["count_padding"] = view.node.integer("count_include_pad", 0) != 0;
    }
    return view.add(view.node.op == "MaxPool" ? "max_pool" : "avg_pool", properties);
}

Signal import_global_pool(const NodeView& view) {
    const Shape& shape = view.signal().shape;
    if (view.node.op == "GlobalMaxPool") {
        return view.add("max_pool", {{"kernel", compact(without_batch(shape))}});
    }
    if (view.node.op == "ReduceMean") {
        check_reduces_positions(view);
    }
    Signal y = view.add("global_avg_pool", {});
    if (view.node.integer("keepdims", 1) != 0) {
        y.shape.resize(shape.size(), 1);
    }
    return y;
}

Signal import_resize(const NodeView& view) {
    Shape scale;
    for (const double factor : resize_factors(view)) {
        if (factor != std::floor(factor) || factor < 1 ||
            factor > (scale.size() < 2 ? 1 : PropertySpec{}.max)) {
            reject(
                "it scales axis {} by {:.4g}, and Tidemark only enlarges spatial axes, by whole "
                "factors",
                scale.size(), factor);
        }
        scale.push_back(static_cast<std::int64_t>(factor));
    }
    if (are_all(scale, 1)) {
        return view.signal();
    }
    const std::string mode = view.node.text("mode", "nearest");
    check_resize_rule(view.node, mode);
    return view.add("upsample",
                    {{"scale", compact(without_batch(without_batch(scale)))}, {"mode", mode}});
}

Signal import_pad(const NodeView& view) {
    const Shape pads = list_operand(view.node, "pads", view.optional_constant(1));
    if (!pads.empty() && are_all(pads, 0)) {
        return view.signal();
    }
    const std::size_t rank = view.signal().shape.size() + 1;
    const Constant* value = view.optional_constant(2);
    const bool adds_zeros = view.node.text("mode", "constant") == "constant" &&
                            view.node.attribute("value", 0.0f) == 0 &&
                            (value == nullptr || value->floats() == std::vector{0.0f});
    if (!adds_zeros || view.optional_constant(3) != nullptr || pads.size() != 2 * rank ||
        std::ranges::min(pads) < 0 || !are_all({pads[0], pads[1], pads[rank], pads[rank + 1]}, 0)) {
        reject("Tidemark pads only spatial axes, and only by adding zeros");
    }
    Window window;
    for (std::size_t axis = 2; axis < rank; ++axis) {
        window.push_back({.pad_before = pads[axis], .pad_after = pads[rank + axis]});
    }
    return view.model.pass_through(view.name(), view.signal(), padding_of(window));
}

Signal import_depth_to_space(const NodeView& view) {
    if (view.node.text("mode", "DCR") != "CRD") {
        reject("its mode is DCR, and Tidemark has only CRD, the order of PyTorch's PixelShuffle");
    }
    return view.add("depth_to_space", {{"factor", view.node.integer("blocksize", 0)}});
}

}  // namespace tidemark::interop
