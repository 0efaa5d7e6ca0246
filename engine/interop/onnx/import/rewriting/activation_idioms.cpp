#include <cmath>
#include <numbers>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/own_operators.h"
#include "engine/interop/onnx/import/rewriting/idiom.h"
#include "engine/ir/ops/elementwise.h"

namespace tidemark::interop {

namespace {

using P = Pattern;

/// Multiplied in any order.
Pattern product_of(const Pattern& a, const Pattern& b, const Pattern& c) {
    return P::either({(a * b) * c, (a * c) * b, (b * c) * a});
}

Pattern divided(const Pattern& a, float divisor) {
    return P::either({a / P::number(divisor), a * P::number(1 / divisor)});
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

}  // namespace

std::vector<Idiom> activation_idioms() {
    return {silu_idiom(), gelu_idiom(), gelu_tanh_idiom(), hard_swish_idiom(),
            hard_sigmoid_idiom()};
}

}  // namespace tidemark::interop
