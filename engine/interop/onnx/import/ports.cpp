#include "engine/interop/onnx/import/ports.h"

#include <algorithm>

#include "engine/interop/import.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// Stands for a free batch axis. No layer is likely to have this size, so a reshape that mixes the
/// batch with other axes shows.
constexpr std::int64_t unlikely_batch = 59;

std::string describe_axes(const std::vector<OnnxAxis>& axes) {
    return "[" +
           joined(axes, ", ",
                  [](const OnnxAxis& axis) {
                      const auto* name = std::get_if<std::string>(&axis);
                      if (name == nullptr) {
                          return std::to_string(std::get<std::int64_t>(axis));
                      }
                      return name->empty() ? "?" : *name;
                  }) +
           "]";
}

/// Whether the graph moves its input's last axis to the front before it convolves or pools.
bool takes_channels_last(const OnnxGraph& graph, std::size_t rank) {
    const auto first = std::ranges::find_if(graph.nodes, [](const OnnxNode& node) {
        return node.op == "Transpose" || node.op.starts_with("Conv") || node.op.ends_with("Pool");
    });
    Shape order = axes_in_order(rank);
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
    return first != graph.nodes.end() && first->attributes.contains("perm") &&
           first->attributes.at("perm") == Attribute(order);
}

}  // namespace

void check_ports(const OnnxGraph& graph) {
    if (graph.inputs.size() != 1 || graph.outputs.size() != 1) {
        reject("has {} and {}, but a Tidemark model has one of each",
               counted(std::ssize(graph.inputs), "input"),
               counted(std::ssize(graph.outputs), "output"));
    }
    if (!graph.inputs.front().is_float) {
        reject("its input '{}' does not hold floating-point numbers", graph.inputs.front().name);
    }
}

Shape find_input_shape(const OnnxGraph& graph, Shape sample, const Shape& stated) {
    const std::vector<OnnxAxis>& axes = graph.inputs.front().axes;
    const auto is_free = [](const OnnxAxis& axis) {
        return std::holds_alternative<std::string>(axis);
    };
    if (axes.size() == 1) {
        reject("its input is {}, but needs a batch axis and at least one more",
               describe_axes(axes));
    }
    if (sample.empty() && !axes.empty() && std::none_of(axes.begin() + 1, axes.end(), is_free)) {
        std::transform(axes.begin() + 1, axes.end(), std::back_inserter(sample),
                       [](const OnnxAxis& axis) { return std::get<std::int64_t>(axis); });
    } else if (sample.empty()) {
        sample = stated;
    }
    if (sample.empty()) {
        throw InputShapeNeeded(
            fmt::format("its input is {}, which leaves sizes free; give one sample's shape, as in "
                        "--shape 3,224,224",
                        describe_axes(axes)));
    }
    Shape shape =
        with_batch(axes.empty() || is_free(axes.front()) ? unlikely_batch
                                                         : std::get<std::int64_t>(axes.front()),
                   sample);
    if (!axes.empty() &&
        !std::ranges::equal(axes, shape, [&](const OnnxAxis& axis, std::int64_t size) {
            return is_free(axis) || axis == OnnxAxis(size);
        })) {
        reject("its input is {}, which samples of {} do not fit", describe_axes(axes),
               to_string(sample));
    }
    return shape;
}

Signal import_input(ModelBuilder& model, const OnnxGraph& graph, const Shape& shape) {
    const Signal x = as_signal(model.start(without_batch(shape)), shape.front());
    return takes_channels_last(graph, shape.size()) ? in_stated_order(model, x, shape.size() - 1)
                                                    : x;
}

std::vector<Layer> import_output(ModelBuilder model, Signal result) {
    if (!result.arrangement.has_batch_first()) {
        reject(
            "its output is {}, but Tidemark keeps the batch as the first axis, with at least "
            "one more",
            to_string(result.shape()));
    }
    const std::size_t last = result.shape().size() - 1;
    const std::size_t axis = result.channel_axis() == last ? last : 1;
    const auto take = [&](const std::string& function) {
        const std::optional<Outlet> logits = model.take_logits(result.source, function);
        result.source = logits.value_or(result.source);
        return logits.has_value();
    };
    const bool is_softmax = result.has_channels_at(axis) && take("softmax");
    const bool is_sigmoid = !is_softmax && take("sigmoid");
    const bool is_binary = is_sigmoid || (!is_softmax && result.shape()[axis] == 1);

    Properties output{{"loss", is_binary ? "binary_cross_entropy" : "cross_entropy"}};
    if (is_sigmoid || is_softmax) {
        output["probabilities"] = true;
    }
    if (axis > 1) {
        output["channels_last"] = true;
    }
    const Outlet logits = in_stated_order(model, result, axis).source;
    return std::move(model).finish(logits, std::move(output));
}

}  // namespace tidemark::interop
