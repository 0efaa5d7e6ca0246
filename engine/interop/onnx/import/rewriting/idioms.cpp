#include "engine/interop/onnx/import/rewriting/idioms.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/interop/onnx/import/attributes.h"
#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/own_operators.h"
#include "engine/interop/onnx/import/rewriting/patterns.h"
#include "engine/interop/window_sizes.h"
#include "engine/ir/ops/elementwise.h"

namespace tidemark::interop {

namespace {

using P = Pattern;

/// A pattern that was found. Its parts are asked for by their names.
struct Occurrence {
    OnnxGraph& graph;
    Allowance& allowance;
    const PatternMatcher& matcher;
    const OnnxNode& last;
    Bindings tensors;

    bool has(const std::string& name) const { return tensors.contains(name); }
    const std::string& operator[](const std::string& name) const { return tensors.at(name); }
    const OnnxNode& node(const std::string& name) const { return *matcher.writer((*this)[name]); }
    const Constant* constant(const std::string& name) const {
        return matcher.constant((*this)[name]);
    }

    /// An input of a part's node, which must be a constant. Null if it is left out.
    const Constant* operand(const std::string& name, std::size_t index) const {
        const std::vector<std::string>& inputs = node(name).inputs;
        if (index >= inputs.size() || inputs[index].empty()) {
            return nullptr;
        }
        const Constant* found = matcher.constant(inputs[index]);
        if (found == nullptr) {
            reject("an operand is not a constant");
        }
        return found;
    }

    float number(const std::string& name) const {
        if (constant(name) == nullptr) {
            reject("an operand is not a constant");
        }
        return number_operand(last, name, constant(name), 0);
    }
};

/// The operator, inputs and attributes that stand for an occurrence; none if it only looks alike.
using Condensed = std::optional<OnnxNode>;

struct Idiom {
    Pattern pattern;
    /// May throw an InputError in place of giving none.
    Condensed (*condense)(const Occurrence& found);
};

Pattern the_input() {
    return P::any("x");
}

/// Multiplied in any order.
Pattern product_of(const Pattern& a, const Pattern& b, const Pattern& c) {
    return P::either({(a * b) * c, (a * c) * b, (b * c) * a});
}

Pattern divided(const Pattern& a, float divisor) {
    return P::either({a / P::number(divisor), a * P::number(1 / divisor)});
}

Pattern squared(const Pattern& a) {
    return P::either({P::node("Pow", {a, P::number(2)}), a * a});
}

Condensed of_input(const Occurrence& found, std::string_view op, Attributes attributes = {}) {
    return OnnxNode{
        .op = std::string(op), .inputs = {found["x"]}, .attributes = std::move(attributes)};
}

Idiom silu_idiom() {
    const Pattern x = the_input();
    return {x * P::node("Sigmoid", {x}),
            [](const Occurrence& found) { return of_input(found, own::silu); }};
}

Idiom gelu_idiom() {
    const Pattern x = the_input();
    const Pattern gate = P::number(1) + P::node("Erf", {divided(x, std::numbers::sqrt2_v<float>)});
    return {product_of(x, gate, P::number(0.5f)),
            [](const Occurrence& found) { return of_input(found, "Gelu"); }};
}

Idiom gelu_tanh_idiom() {
    const Pattern x = the_input();
    const Pattern cube = P::either({P::node("Pow", {x, P::number(3)}), x * (x * x)});
    const Pattern bent = P::number(ops::gelu_tanh_linear / 2) * (x + P::number(0.044715f) * cube);
    const Pattern slope =
        (x * x) * P::number(ops::gelu_tanh_cubic) + P::number(ops::gelu_tanh_linear);
    return {
        P::either({product_of(x, P::number(1) + P::node("Tanh", {bent}), P::number(0.5f)),
                   x * P::node("Sigmoid", {x * slope})}),
        [](const Occurrence& found) { return of_input(found, "Gelu", {{"approximate", "tanh"}}); }};
}

/// ReLU6 of x + 3, if clips_to_six() agrees.
Pattern hard_ramp() {
    const Pattern raised = the_input() + P::number(3);
    return P::node("Clip", {P::either({raised, P::node("Relu", {raised})})}).as("clip");
}

bool clips_to_six(const Occurrence& found) {
    return number_operand(found.node("clip"), "min", found.operand("clip", 1), -1) == 0 &&
           number_operand(found.node("clip"), "max", found.operand("clip", 2), -1) == 6;
}

Idiom hard_sigmoid_idiom() {
    return {divided(hard_ramp(), 6), [](const Occurrence& found) {
                return clips_to_six(found) ? of_input(found, "HardSigmoid", {{"alpha", 1.0f / 6}})
                                           : std::nullopt;
            }};
}

Condensed condense_hard_swish(const Occurrence& found) {
    const bool is_usual =
        found.has("clip") ? clips_to_six(found)
                          : std::abs(6 * found.node("gate").attribute("alpha", 0.2f) - 1) < 1e-5f &&
                                found.node("gate").attribute("beta", 0.5f) == 0.5f;
    return is_usual ? of_input(found, "HardSwish") : std::nullopt;
}

Idiom hard_swish_idiom() {
    const Pattern x = the_input();
    return {P::either({x * P::node("HardSigmoid", {x}).as("gate"), divided(x * hard_ramp(), 6)}),
            condense_hard_swish};
}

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

Idiom layer_norm_idiom() {
    const Pattern x = the_input();
    const Pattern mean = mean_of(x, "mean");
    const Pattern centred = x - mean;
    const auto mean_square = [](const Pattern& y) { return mean_of(squared(y), "variance"); };
    const auto root = [](const Pattern& y) { return P::node("Sqrt", {y + P::any("epsilon")}); };
    const auto over = [](const Pattern& a, const Pattern& b) {
        return P::either({a / b, a * P::node("Reciprocal", {b})});
    };
    // Keras may take off what rounding has left of the mean. It scales the gain, not the result.
    const Pattern corrected = mean_square(centred) - squared(mean_of(centred, "residue"));
    const Pattern deviation =
        root(P::either({mean_square(centred), P::node("Max", {corrected, P::number(0)})}));
    const Pattern gain = (P::node("Reciprocal", {deviation}) * P::any("scale")).as("gain");
    const Pattern shift = P::any("shift");
    const Pattern offset =
        P::either({shift - mean * P::any("gain"), P::node("Neg", {mean}) * P::any("gain") + shift});
    return {P::either({over(centred, deviation), centred * gain, x * gain + offset,
                       over(x, root(mean_square(x)))}),
            condense_layer_norm};
}

Condensed condense_attention(const Occurrence& found) {
    const OnnxNode& softmax = found.node("softmax");
    OnnxNode attention{.op = std::string(own::attention),
                       .inputs = {found["q"], found["k"], found["v"]}};
    attention.attributes = {{"axis", softmax.integer("axis", softmax.opset < 13 ? 1 : -1)},
                            {"divides", found.has("divisor") ? 1 : 0}};
    for (const std::string name : {"factor", "divisor"}) {
        if (found.has(name)) {
            attention.inputs.push_back(found[name]);
        }
    }
    // A product with a weight is a dense layer, whatever comes before and after it.
    return std::ranges::any_of(std::array{"q", "k", "v"},
                               [&](const char* name) { return found.constant(name) != nullptr; })
               ? std::nullopt
               : Condensed(attention);
}

Idiom attention_idiom() {
    const Pattern scores = P::node("MatMul", {P::any("q"), P::any("k")});
    const Pattern scaled =
        P::either({scores, scores * P::any("factor"), scores / P::any("divisor")});
    return {P::node("MatMul", {P::node("Softmax", {scaled}).as("softmax"), P::any("v")}),
            condense_attention};
}

/// PyTorch's `chunk` and `split`, where they are not optimised.
Idiom sequence_part_idiom() {
    const Pattern parts = P::node("SplitToSequence", {the_input(), P::any("sizes")}).as("split");
    return {P::node("SequenceAt", {parts, P::any("index")}), [](const Occurrence& found) {
                const float index = std::clamp(found.number("index"), -0x1p24f, 0x1p24f);
                Condensed part = of_input(found, own::split,
                                          {{"axis", found.node("split").integer("axis", 0)},
                                           {"index", std::int64_t{std::lround(index)}}});
                part->inputs.push_back(found["sizes"]);
                return part;
            }};
}

/// A gate's `expand_as`, which the product would do by itself.
Idiom expanded_gate_idiom() {
    const Pattern x = the_input();
    return {x * P::node("Expand", {P::any("gate"), P::node("Shape", {x}).as("shape")}),
            [](const Occurrence& found) {
                return found.node("shape").integer("start", 0) == 0 &&
                               !found.node("shape").attributes.contains("end")
                           ? Condensed({.op = "Mul", .inputs = {found["x"], found["gate"]}})
                           : std::nullopt;
            }};
}

Condensed condense_padded_conv(const Occurrence& found) {
    const OnnxNode& pad = found.node("pad");
    Shape pads = list_operand(pad, "pads", found.operand("pad", 1));
    const std::ptrdiff_t rank = std::ssize(pads) / 2;
    if (rank < 3 || pads.size() % 2 != 0 || pad.inputs.size() > 3 ||
        pad.text("mode", "constant") != "constant" ||
        number_operand(pad, "value", found.operand("pad", 2), 0) != 0 ||
        !are_all({pads[0], pads[1], pads[rank], pads[rank + 1]}, 0) || std::ranges::min(pads) < 0) {
        return std::nullopt;
    }
    pads.erase(pads.begin() + rank, pads.begin() + rank + 2);
    pads.erase(pads.begin(), pads.begin() + 2);
    OnnxNode conv = found.last;
    if (conv.text("auto_pad", "NOTSET").starts_with("SAME") ||
        !are_all(conv.attribute("pads", Shape{}), 0)) {
        return std::nullopt;
    }
    if (conv.text("auto_pad", "") == "VALID") {
        conv.attributes.erase("auto_pad");
    }
    conv.attributes["pads"] = pads;
    conv.inputs.front() = found["x"];
    return conv;
}

/// Keras pads before each convolution with a stride.
Idiom padded_conv_idiom() {
    return {P::node("Conv", {P::node("Pad", {the_input()}).as("pad")}), condense_padded_conv};
}

// The rest are of Tidemark's own exports.

/// Counted once, and not for each sample of the batch.
Idiom positions_idiom() {
    const Pattern one = P::number(1);
    return {P::node("CumSum", {P::node("Expand", {one, the_input()}), one}) - one,
            [](const Occurrence& found) { return of_input(found, own::positions); }};
}

/// The zeros that a Pad puts before and after the positions of [N, C, L].
Shape padding_of_places(const Occurrence& found, const std::string& name) {
    const Shape pads = list_operand(found.node(name), "pads", found.operand(name, 1));
    if (found.node(name).inputs.size() > 2 || !found.node(name).attributes.empty() ||
        pads.size() != 6 || pads != Shape{0, 0, pads[2], 0, 0, pads[5]}) {
        reject("it pads in another way");
    }
    return {pads[2], pads[5]};
}

/// The sequence moves up by one place, and the token is added to the zeros there.
Idiom class_token_idiom() {
    const Pattern moved = P::node("Pad", {the_input()}).as("moved");
    const Pattern first = P::node("Slice", {moved, P::number(0), P::number(1), P::number(2)});
    return {moved + P::node("Pad", {first.as("first") + P::any("token")}).as("spread"),
            [](const Occurrence& found) {
                const Constant* step = found.operand("first", 4);
                const Shape spread = padding_of_places(found, "spread");
                return padding_of_places(found, "moved") == Shape{1, 0} && spread[0] == 0 &&
                               spread[1] > 0 && (step == nullptr || step->integers() == Shape{1})
                           ? Condensed({.op = "Concat",
                                        .inputs = {found["token"], found["x"]},
                                        .attributes = {{"axis", 2}}})
                           : std::nullopt;
            }};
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

/// Changes the node to the first idiom that ends in it.
void condense_node(OnnxNode& node, OnnxGraph& graph, Allowance& allowance,
                   const PatternMatcher& matcher) {
    static const std::vector<Idiom> idioms{
        silu_idiom(),          gelu_idiom(),         gelu_tanh_idiom(), hard_swish_idiom(),
        hard_sigmoid_idiom(),  layer_norm_idiom(),   attention_idiom(), sequence_part_idiom(),
        expanded_gate_idiom(), padded_conv_idiom(),  positions_idiom(), class_token_idiom(),
        filling_idiom(),       normalization_idiom()};
    for (const auto& [pattern, condense] : idioms) {
        const std::optional<Bindings> tensors = matcher.match(pattern, node.outputs.front());
        if (Condensed one =
                tensors ? condense({graph, allowance, matcher, node, *tensors}) : std::nullopt) {
            one->name = node.name;
            one->outputs = node.outputs;
            node = std::move(*one);
            return;
        }
    }
}

}  // namespace

void condense_idioms(OnnxGraph& graph, Allowance& allowance) {
    PatternMatcher matcher(graph.constants);
    for (OnnxNode& node : graph.nodes) {
        try {
            check_attributes(node);  // none may be lost in an idiom
            matcher.show(node);
            condense_node(node, graph, allowance, matcher);
        } catch (const InputError&) {
            continue;  // the walk over the graph judges the node as it is
        }
        allowance.check(node);
    }
    drop_unused(graph);
}

}  // namespace tidemark::interop
