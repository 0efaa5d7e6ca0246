#include "engine/compiler/frontend/head_fusion.h"

#include <algorithm>

#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/linear_loss.h"

namespace tidemark {

std::optional<LossValues> fuse_head(Program& program, ModelOutput& output, bool trains) {
    constexpr std::int64_t min_classes = 128;
    const Criterion& criterion = output.criterion;
    const Shape logits = program.shape(output.prediction);
    const auto head = std::ranges::find(program.instructions, std::vector{output.prediction},
                                        &Instruction::outputs);
    if (criterion.targets != Targets::classes || criterion.adds_dice || criterion.is_mixed ||
        !output.target || logits.size() < 3 || logits[1] < min_classes ||
        head == program.instructions.end() || head->op != Op{ops::MatMul{.transpose_b = true}}) {
        return std::nullopt;
    }
    using enum ops::LinearCrossEntropy::Extra;
    const bool has_parameters = std::ranges::any_of(
        head->inputs, [&](ValueId id) { return program.values[id].role == Role::parameter; });
    ops::LinearCrossEntropy fused{criterion.cross_entropy,
                                  has_parameters ? gradients : input_gradient};
    fused.extra = trains ? fused.extra : comparison;
    std::vector<ValueId> operands = head->inputs;
    operands.insert(operands.begin() + 1, *output.target);
    const std::vector<ValueId> results = program.emit(fused, operands, head->origin);
    if (!trains) {
        output.metrics.assign(results.begin() + 2, results.end());
    }
    return LossValues{results[0], {results[1]}};
}

}  // namespace tidemark
