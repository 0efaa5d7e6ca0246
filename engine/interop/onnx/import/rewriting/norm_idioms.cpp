#include <cmath>
#include <set>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/own_operators.h"
#include "engine/interop/onnx/import/rewriting/idiom.h"

namespace tidemark::interop {

namespace {

using P = Pattern;

/// The one axis that a mean or a sum is over, and keeps.
std::int64_t reduced_axis(const Occurrence& found, const std::string& name) {
    const Shape axes = list_operand(found.node(name), "axes", found.operand(name, 1));
    if (axes.size() != 1 || found.node(name).integer("keepdims", 1) == 0) {
        reject("it is not over one axis");
    }
    return axes.front();
}

/// 0 for a mean that is written as one.
float share_in(const Occurrence& found, const std::string& name) {
    return found.has(name + " share") ? found.number(name + " share") : 0;
}

/// What any reshapes of a norm's statistics ask for. They must all ask for the same.
Shape statistics_shape(const Occurrence& found) {
    std::set<Shape> shapes;
    for (const auto& [name, tensor] : found.tensors) {
        if (name.ends_with(" reshape")) {
            shapes.insert(list_operand(found.node(name), "shape", found.operand(name, 1)));
        }
    }
    if (shapes.size() > 1 || shapes.contains({})) {
        reject("its statistics are reshaped");
    }
    return shapes.empty() ? Shape{} : *shapes.begin();
}

Condensed condense_layer_norm(const Occurrence& found) {
    const std::int64_t axis = reduced_axis(found, "variance");
    const float share = share_in(found, "variance");
    for (const std::string name : {"mean", "residue"}) {
        if (found.has(name) &&
            (reduced_axis(found, name) != axis || share_in(found, name) != share)) {
            return std::nullopt;
        }
    }
    OnnxNode norm{.op = std::string(own::layer_norm), .inputs = {found["x"]}};
    norm.attributes = {
        {"axis", axis}, {"epsilon", found.number("epsilon")}, {"rms", found.has("mean") ? 0 : 1}};
    if (const Shape shape = statistics_shape(found); !shape.empty()) {
        norm.attributes["shape"] = shape;
    }
    if (found.has("variance share")) {
        norm.attributes["share"] = share;
    }
    for (const std::string name : {"scale", "shift"}) {
        if (found.has(name)) {
            norm.inputs.push_back(found[name]);
        }
    }
    return norm;
}

Pattern mean_of(const Pattern& y, const std::string& name) {
    return P::either({P::node("ReduceMean", {y}).as(name),
                      P::node("ReduceSum", {y}).as(name) * P::any(name + " share")});
}

/// tf2onnx reshapes some of a norm's statistics to the shape that they have.
Pattern restated(const Pattern& y, const std::string& name) {
    return P::either({y, P::node("Reshape", {y}).as(name + " reshape")});
}

Pattern mean_square(const Pattern& y) {
    return restated(mean_of(squared(y), "variance"), "variance");
}

/// Keras may take off what rounding has left of the mean, which is next to nothing in any order.
Pattern variance_about(const Pattern& mean) {
    const Pattern centred = (the_input() - restated(mean, "inner")).as("centred");
    const Pattern rest = squared(mean_of(P::any("centred"), "residue"));
    const Pattern any_rest = restated(P::either({rest, P::node("Transpose", {rest})}), "residue");
    return P::either(
        {mean_square(centred), P::node("Max", {mean_square(centred) - any_rest, P::number(0)})});
}

Idiom layer_norm_idiom() {
    const Pattern x = the_input();
    const Pattern mean = mean_of(x, "mean");
    const Pattern centred = x - restated(mean, "outer");
    const auto root = [](const Pattern& y) { return P::node("Sqrt", {y + P::any("epsilon")}); };
    const auto over = [](const Pattern& a, const Pattern& b) {
        return P::either({a / b, a * P::node("Reciprocal", {b})});
    };
    const Pattern deviation = root(variance_about(mean));
    // Keras scales the gain, and not the result.
    const Pattern gain = (P::node("Reciprocal", {deviation}) * P::any("scale")).as("gain");
    const Pattern shift = P::any("shift");
    const Pattern offset =
        P::either({shift - mean * P::any("gain"), P::node("Neg", {mean}) * P::any("gain") + shift});
    return {P::either({over(centred, deviation), centred * gain, x * gain + offset,
                       over(x, root(mean_square(x)))}),
            condense_layer_norm};
}

/// A table model fills in for NaN in its input, which no array that Tidemark takes can hold.
Idiom filling_idiom() {
    const Pattern x = P::either({P::node("BatchNormalization", {P::any("raw")}), P::any("raw")});
    return {P::node("Where", {P::node("IsNaN", {x.as("x")}), P::any("fill"), the_input()}),
            [](const Occurrence& found) {
                return found["raw"] == found.graph.inputs.front().name ? of_input(found, "Identity")
                                                                       : std::nullopt;
            }};
}

/// A value for each of the input's channels, if the part is such a constant. Else none.
std::vector<float> channel_values(const Occurrence& found, const std::string& name) {
    const std::vector<OnnxAxis>& axes = found.graph.inputs.front().axes;
    const Constant* values = found.constant(name);
    if (values == nullptr || axes.size() < 2 || !std::holds_alternative<std::int64_t>(axes[1])) {
        return {};
    }
    Shape by_channel(axes.size() - 1, 1);
    by_channel.front() = std::get<std::int64_t>(axes[1]);
    return values->shape == by_channel || values->shape == with_batch(1, by_channel)
               ? values->floats()
               : std::vector<float>{};
}

// A batch norm subtracts before it scales, so a large mean costs no digits, and in fine-tuning its
// statistics follow the new data.
Condensed condense_normalization(const Occurrence& found) {
    if (found["x"] != found.graph.inputs.front().name) {
        return std::nullopt;
    }
    const std::vector<float> mean = channel_values(found, "mean");
    const std::vector<float> deviation = channel_values(found, "deviation");
    if (mean.empty() || deviation.empty()) {
        return std::nullopt;
    }
    constexpr double default_epsilon = 1e-5;
    std::vector<float> scale;
    std::vector<float> variance;
    for (const double value : deviation) {
        variance.push_back(static_cast<float>(value * value));
        scale.push_back(static_cast<float>(std::sqrt(variance.back() + default_epsilon) / value));
    }
    OnnxNode norm{.op = "BatchNormalization", .inputs = {found["x"]}};
    for (const std::vector<float>& values :
         {scale, std::vector<float>(mean.size()), mean, variance}) {
        found.allowance.spend({std::ssize(values)});
        norm.inputs.push_back(
            fmt::format("{} (operand {})", found.last.outputs.front(), norm.inputs.size()));
        found.graph.constants[norm.inputs.back()] = {{std::ssize(values)}, values};
    }
    return norm;
}

Idiom normalization_idiom() {
    return {(the_input() - P::any("mean")) / P::any("deviation"), condense_normalization};
}

}  // namespace

std::vector<Idiom> norm_idioms() {
    return {layer_norm_idiom(), filling_idiom(), normalization_idiom()};
}

}  // namespace tidemark::interop
