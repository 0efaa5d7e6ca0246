#include "engine/interop/onnx/import/operators/spatial.h"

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
    const Shape positions = without_batch(view.signal().sample());
    const std::size_t rank = positions.size();
    if (kernel.size() != rank) {
        reject("its kernel {} does not suit its input {}", to_string(kernel),
               to_string(view.signal().sample()));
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

/// A window that is padded by more than half after the input, as an export writes one that rounds
/// up, gets the same padding at both ends. False if rounding up would not give its last place.
bool take_back_rounding(Window& window, const Shape& positions) {
    Window even = window;
    for (std::size_t place = 0; place < window.size(); ++place) {
        const WindowAxis& axis = window[place];
        const std::int64_t end = axis.pad_before + positions[place];
        const std::int64_t more = axis.pad_after - axis.pad_before;
        const std::int64_t last = end + axis.pad_after - axis.kernel;
        const bool is_unrounded =
            more == 0 && last / axis.stride * axis.stride + axis.stride >= end;
        if (!is_unrounded &&
            (more < 0 || more >= axis.stride || last % axis.stride != 0 || last >= end)) {
            return false;
        }
        even[place].pad_after = axis.pad_before;
    }
    window = even;
    return true;
}

/// Whether a convolution only mixes the channels of one row of features, as after a global pool.
bool is_dense(const NodeView& view) {
    const Shape& filter = view.constant(1).shape;
    const Window window = window_of(view, without_batch(without_batch(filter)));
    return view.signal().source.shape.size() == 1 && view.signal().has_channels_at(1) &&
           view.node.integer("group", 1) == 1 && window == Window(window.size());
}

Signal add_dense(const NodeView& view) {
    const Shape& filter = view.constant(1).shape;
    const std::vector<float> bias = view.optional_constant(2) != nullptr
                                        ? view.along_axis(2, {filter[0]}, 0)
                                        : std::vector<float>();
    const Outlet y = view.model.project(view.name(), view.signal().source,
                                        view.weight(1).reshaped({filter[0], filter[1]}), bias);
    return view.signal().with_source(y, 1);
}

/// The one axis of a sample that a reduction leaves.
std::size_t find_kept_axis(const NodeView& view) {
    const std::size_t rank = view.signal().sample().size() + 1;
    Shape kept = axes_in_order(rank);
    for (const std::int64_t axis : list_operand(view.node, "axes", view.optional_constant(1))) {
        std::erase(kept, place_of_axis(axis, rank));
    }
    if (rank < 3 || kept.size() != 2 || kept.front() != 0) {
        reject("Tidemark takes a mean or a maximum only over all spatial axes");
    }
    return kept.back();
}

/// Whether the node is of an opset before 11, which had one way to place the outputs.
bool is_early_resize(const OnnxNode& node) {
    return node.inputs.size() <= 2;
}

/// For every axis, the batch included.
std::vector<double> resize_factors(const NodeView& view) {
    const Shape& shape = view.signal().shape();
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
    if (is_dense(view)) {
        return add_dense(view);
    }
    if (groups > 1 && groups == view.signal().sample().front()) {
        return add_convolution(view, "depthwise_conv", {{"multiplier", channels / groups}});
    }
    return add_convolution(view, "conv", {{"channels", channels}, {"groups", groups}});
}

Signal import_conv_transpose(const NodeView& view) {
    if (view.node.attributes.contains("output_shape")) {
        reject("it states an output_shape, and Tidemark needs its pads");
    }
    const std::int64_t groups = view.node.integer("group", 1);
    const Shape extra = sizes_in(view.node, "output_padding", view.signal().sample().size() - 1, 0);
    if (view.node.text("auto_pad", "").starts_with("SAME") && !are_all(extra, 0)) {
        reject("it has both auto_pad and output_padding, and Tidemark needs its pads");
    }
    return add_convolution(view, "conv_transpose",
                           {{"channels", element_count({filter_size(view, 1), groups})},
                            {"groups", groups},
                            {"output_padding", compact(extra)}});
}

Signal import_pool(const NodeView& view) {
    Window window =
        window_of(view, sizes_in(view.node, "kernel_shape", view.signal().sample().size() - 1, 1));
    if (!are_all(sizes_of(window, &WindowAxis::dilation), 1)) {
        reject("it has 'dilations', and Tidemark's pools have none");
    }
    bool rounds_up = view.node.integer("ceil_mode", 0) != 0;
    if (rounds_up && view.node.text("auto_pad", "NOTSET") == "VALID") {
        reject("it has both 'ceil_mode' and an 'auto_pad' of VALID, which runtimes disagree on");
    }
    const bool counts_padding = view.node.integer("count_include_pad", 0) != 0;
    if (!rounds_up && !counts_padding && std::ranges::any_of(window, [](const WindowAxis& axis) {
            return axis.pad_after > axis.kernel / 2;
        })) {
        rounds_up = take_back_rounding(window, without_batch(view.signal().sample()));
    }
    if (window == Window(window.size())) {
        return view.signal();  // an adaptive pool to the size that its input has
    }
    Properties properties = window_properties(window);
    properties["ceil_mode"] = rounds_up;
    if (properties["stride"] == properties["kernel"]) {
        properties.erase("stride");
    }
    if (view.node.op == "AveragePool" && properties["padding"] != PropertyValue(0)) {
        properties["count_padding"] = counts_padding;
    }
    return view.add(view.node.op == "MaxPool" ? "max_pool" : "avg_pool", properties);
}

Signal import_global_pool(const NodeView& view) {
    const std::size_t axis = view.node.op.starts_with("Reduce") ? find_kept_axis(view) : 1;
    const std::size_t rank = view.signal().sample().size() + 1;
    Outlet y = with_channels_at(view.model, view.signal(), axis).source;
    if (y.shape.size() > 1) {
        y = view.node.op.find("Max") == std::string::npos
                ? view.model.add(view.name(), "global_avg_pool", {}, {y})
                : view.model.add(view.name(), "max_pool",
                                 {{"kernel", compact(without_batch(y.shape))}}, {y});
    }
    Shape sample{y.channels()};
    if (view.node.integer("keepdims", 1) != 0) {
        sample.assign(rank - 1, 1);
        sample[axis - 1] = y.channels();
    }
    return {y, Arrangement::plain(view.known.batch, sample)};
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

Signal import_tile(const NodeView& view) {
    const Shape copies = list_operand(view.node, "repeats", &view.constant(1));
    Signal x = view.signal();
    Shape shape = x.shape();
    if (copies.size() == shape.size() && are_all(copies, 1)) {
        return x;
    }
    const std::ptrdiff_t added = std::ranges::max_element(copies) - copies.begin();
    if (copies.size() != shape.size() || std::ranges::count(copies, 1) + 1 != std::ssize(copies) ||
        added < 2 || shape[added] != 1) {
        reject("Tidemark tiles only a new axis after a spatial one, which repeats each position");
    }
    x.arrangement.shape.erase(x.arrangement.shape.begin() + added);
    const std::size_t channels = x.channel_axis();
    Shape scale(x.shape().size(), 1);
    scale[added - 1] = shape[added] = copies[added];
    if (scale[channels] != 1) {
        reject("it repeats channels, and Tidemark repeats only positions");
    }
    scale.erase(scale.begin() + static_cast<std::ptrdiff_t>(channels));
    const Outlet source = in_stated_order(view.model, x, channels).source;
    Signal y = as_signal(view.model.add(view.name(), "upsample",
                                        {{"scale", compact(without_batch(scale))}}, {source}),
                         view.known.batch, channels);
    y.arrangement.shape = shape;
    return y;
}

Signal import_pad(const NodeView& view) {
    const Shape pads = list_operand(view.node, "pads", view.optional_constant(1));
    if (!pads.empty() && are_all(pads, 0)) {
        return view.signal();
    }
    const std::size_t rank = view.signal().sample().size() + 1;
    const Constant* value = view.optional_constant(2);
    const bool adds_zeros = view.node.text("mode", "constant") == "constant" &&
                            view.node.attribute("value", 0.0f) == 0 &&
                            (value == nullptr || value->floats() == std::vector{0.0f});
    const std::size_t channels = view.signal().channel_axis();
    if (!adds_zeros || view.optional_constant(3) != nullptr || pads.size() != 2 * rank ||
        std::ranges::min(pads) < 0 ||
        !are_all({pads[0], pads[channels], pads[rank], pads[rank + channels]}, 0)) {
        reject("Tidemark pads only spatial axes, and only by adding zeros");
    }
    Window window;
    for (std::size_t axis = 1; axis < rank; ++axis) {
        if (axis != channels) {
            window.push_back({.pad_before = pads[axis], .pad_after = pads[rank + axis]});
        }
    }
    const Outlet x = in_stated_order(view.model, view.signal(), channels).source;
    return as_signal(view.model.add(view.name(), "pad", {{"padding", padding_of(window)}}, {x}),
                     view.known.batch, channels);
}

Signal import_depth_to_space(const NodeView& view) {
    if (view.node.text("mode", "DCR") != "CRD") {
        reject("its mode is DCR, and Tidemark has only CRD, the order of PyTorch's PixelShuffle");
    }
    return view.add("depth_to_space", {{"factor", view.node.integer("blocksize", 0)}});
}

}  // namespace tidemark::interop
