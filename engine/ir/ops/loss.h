#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (logits [N, C, ...], classes [N, ...]) -> [1]: the mean over samples and positions.
struct CrossEntropy {
    static constexpr std::string_view name = "cross_entropy";

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const CrossEntropy&) const = default;
};

/// (logits, classes, dloss) -> dlogits.
struct CrossEntropyGrad {
    static constexpr std::string_view name = "cross_entropy_grad";

    static Types infer(const Types& in);
    auto operator<=>(const CrossEntropyGrad&) const = default;
};

/// (prediction, target) -> [1]: the mean over all elements.
struct SquaredError {
    static constexpr std::string_view name = "squared_error";

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const SquaredError&) const = default;
};

/// (prediction, target, dloss) -> dprediction.
struct SquaredErrorGrad {
    static constexpr std::string_view name = "squared_error_grad";

    static Types infer(const Types& in);
    auto operator<=>(const SquaredErrorGrad&) const = default;
};

/// The type of the classes that go with logits of this shape.
TensorType classes_for(Shape logits);

}  // namespace tidemark::ops
