#include "engine/interop/onnx/import/operators/norm.h"

#include <algorithm>
#include <cmath>

#include "engine/interop/onnx/import/constants.h"

namespace tidemark::interop {

namespace {

PropertyValue epsilon_of(const OnnxNode& node) {
    return rounded(node.attribute("epsilon", 1e-5f));
}

/// The node's inputs 1 and 2 are its scale and its shift, if it has them.
Signal add_layer_norm(const NodeView& view, std::size_t axis, bool is_rms) {
    const Shape& shape = view.signal().shape();
    const auto by_channel = [&](std::size_t index, float fallback) {
        return as_row(view.optional_constant(index) != nullptr ? view.along_axis(index, shape, axis)
                                                               : filled(shape[axis], fallback));
    };
    Weights weights{{"weight", by_channel(1, 1)}};
    if (!is_rms) {
        weights["bias"] = by_channel(2, 0);
    } else if (view.optional_constant(2) != nullptr) {
        reject("an RMS norm has no shift");
    }
    return view.add_along(axis, is_rms ? "rms_norm" : "layer_norm",
                          {{"eps", epsilon_of(view.node)}}, std::move(weights));
}

}  // namespace

void check_predicts(const OnnxNode& node, bool training_mode) {
    if (training_mode || (node.opset < 7 && node.integer("is_test", 0) == 0)) {
        reject("its '{}' makes it act as in training; export the model in evaluation mode",
               node.opset < 7 ? "is_test" : "training_mode");
    }
}

Signal import_batch_norm(const NodeView& view) {
    // Before there was an attribute for it, outputs for the statistics said so.
    const auto outputs = std::ranges::count_if(
        view.node.outputs, [](const std::string& name) { return !name.empty(); });
    check_predicts(view.node, view.node.integer("training_mode", 0) != 0 || outputs > 1);
    if (view.node.integer("spatial", 1) == 0) {
        reject("its 'spatial' asks for statistics at each position, and Tidemark's are by channel");
    }
    // ONNX's momentum is the share of the old statistics, and PyTorch's that of the new.
    const double kept = rounded(view.node.attribute("momentum", 0.9f)).number();
    return view.add_along(place_of_axis(1, view.signal().shape().size()), "batch_norm",
                          {{"eps", epsilon_of(view.node)}, {"momentum", rounded(1 - kept)}},
                          {{"weight", view.weight(1)},
                           {"bias", view.weight(2)},
                           {"running_mean", view.weight(3)},
                           {"running_var", view.weight(4)}});
}

/// Exporters write a group norm as this, on a reshape to [groups, the rest].
Signal import_instance_norm(const NodeView& view) {
    const std::int64_t groups = view.signal().sample().front();
    const bool is_grouped =
        view.signal().arrangement.is_plain() && view.signal().source.channels() % groups == 0;
    const Signal x = is_grouped ? view.signal() : in_stated_order(view.model, view.signal());
    const std::int64_t channels = x.source.channels();
    const auto for_each_channel = [&](std::size_t index) {
        Constant by_group = view.constant(index);
        by_group.shape.push_back(1);
        return Tensor({channels}, broadcast(by_group, {groups, channels / groups}).floats());
    };
    return {view.model.add(view.name(), "group_norm",
                           {{"groups", groups}, {"eps", epsilon_of(view.node)}}, {x.source},
                           {{"weight", for_each_channel(1)}, {"bias", for_each_channel(2)}}),
            x.arrangement};
}

Signal import_layer_norm(const NodeView& view) {
    const Shape& shape = view.signal().shape();
    const std::size_t axis = view.axis(-1);
    if (element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis), shape.end()}) !=
        shape[axis]) {
        reject("its 'axis' makes it a norm over several axes, and Tidemark's is over the channels");
    }
    return add_layer_norm(view, axis, view.node.op == "RMSNormalization");
}

Signal import_written_out_norm(const NodeView& view) {
    const std::size_t axis = view.axis(-1);
    const auto size = static_cast<float>(view.signal().shape()[axis]);
    if (const float share = view.node.attribute("share", 1 / size);
        !(std::abs(share * size - 1) < 1e-5f)) {
        reject("it multiplies a sum of {} values by {}, which is not their mean", size, share);
    }
    Shape statistics = view.signal().shape();
    statistics[axis] = 1;
    const OnnxNode reshape{.op = "Reshape", .attributes = view.node.attributes};
    if (reshape.attributes.contains("shape") &&
        reshaped(reshape, statistics, nullptr) != statistics) {
        reject("it gives its means of {} another shape", to_string(statistics));
    }
    return add_layer_norm(view, axis, view.node.integer("rms", 0) != 0);
}

}  // namespace tidemark::interop
