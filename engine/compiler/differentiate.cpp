#include "engine/compiler/differentiate.h"

#include "engine/ir/backward.h"

namespace tidemark {

std::vector<ParameterGradient> differentiate(Program& program, ValueId loss) {
    const std::size_t forward_length = program.instructions.size();
    Gradients gradients(program.values.size());
    gradients[loss] =
        program.emit(ops::Fill{program.shape(loss), 1}, {}, {"", Phase::backward}).front();

    for (std::size_t place = forward_length; place-- > 0;) {
        // A copy, because the rule appends to the list that this lies in.
        const Instruction forward = program.instructions[place];
        if (forward.outputs.empty()) {
            continue;
        }
        if (const auto gradient = gradients[forward.outputs.front()]) {
            Backward back(program, forward, *gradient, gradients);
            apply_gradient_rule(forward.op, back);
        }
    }

    std::vector<ParameterGradient> found;
    for (ValueId id = 0; id < gradients.size(); ++id) {
        if (const auto gradient = gradients[id];
            gradient && program.values[id].role == Role::parameter) {
            found.push_back({id, *gradient});
        }
    }
    return found;
}

}  // namespace tidemark
