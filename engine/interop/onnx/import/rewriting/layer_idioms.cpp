#include <algorithm>
#include <array>
#include <cmath>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/own_operators.h"
#include "engine/interop/onnx/import/rewriting/idiom.h"
#include "engine/interop/window_sizes.h"

namespace tidemark::interop {

namespace {

using P = Pattern;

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

}  // namespace

std::vector<Idiom> layer_idioms() {
    return {attention_idiom(),   sequence_part_idiom(), expanded_gate_idiom(),
            padded_conv_idiom(), positions_idiom(),     class_token_idiom()};
}

}  // namespace tidemark::interop
