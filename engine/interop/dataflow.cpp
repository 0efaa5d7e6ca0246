#include "engine/interop/dataflow.h"

#include <algorithm>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/ir/ops/sequence.h"
#include "engine/support/error.h"

namespace tidemark::interop {

const Instruction* Dataflow::writer(ValueId value) const {
    const std::optional<std::size_t> place = uses_[value].writer;
    return place ? &program_.instructions[*place] : nullptr;
}

std::array<ValueId, 2> Dataflow::unstretched_operands(const Instruction& arithmetic) const {
    const auto unstretched = [&](ValueId value) {
        const Instruction* broadcast = writer_if<ops::Broadcast>(value);
        return broadcast == nullptr ? value : broadcast->inputs[0];
    };
    const ValueId a = unstretched(arithmetic.inputs[0]);
    const ValueId b = unstretched(arithmetic.inputs[1]);
    Shape implied = program_.shape(a);
    std::ranges::transform(implied, program_.shape(b), implied.begin(), std::ranges::max);
    return {implied == program_.shape(arithmetic.outputs[0]) ? a : arithmetic.inputs[0], b};
}

LstmOperands Dataflow::lstm_operands(const Instruction& scan) const {
    const Instruction* masking = writer_if<ops::Arithmetic>(scan.inputs[0]);
    if (const Instruction* drive =
            writer_if<ops::Conv>((masking != nullptr ? *masking : scan).inputs[0]);
        drive != nullptr && drive->inputs.size() == 3) {
        const auto& conv = drive->op.get<ops::Conv>();
        const Instruction* filter = writer_if<ops::Reshape>(drive->inputs[1]);
        const Instruction* bias = writer_if<ops::Arithmetic>(drive->inputs[2]);
        if (conv == ops::Conv{Window(conv.window.size())} && filter != nullptr && bias != nullptr &&
            bias->op.get<ops::Arithmetic>() == ops::add) {
            return {drive->inputs[0],
                    filter->inputs[0],
                    scan.inputs[1],
                    bias->inputs[0],
                    bias->inputs[1],
                    masking != nullptr ? std::optional(unstretched_operands(*masking)[1])
                                       : std::nullopt};
        }
    }
    reject("its LSTM is not driven by one matrix and two biases, so it cannot be exported");
}

bool Dataflow::are_unpadded(ValueId positions) const {
    const Instruction* numbering = writer_if<ops::Positions>(positions);
    return numbering != nullptr && is_floating(program_.values[numbering->inputs[0]].type.dtype);
}

Shape Dataflow::reduced_axes(const Instruction& reduction) const {
    const Shape& from = program_.shape(reduction.inputs[0]);
    Shape axes;
    for (std::int64_t axis = 0; axis < std::ssize(from); ++axis) {
        if (from[axis] != program_.shape(reduction.outputs[0])[axis]) {
            axes.push_back(axis);
        }
    }
    return axes;
}

bool Dataflow::takes_last(const Instruction& slice) const {
    const auto& op = slice.op.get<ops::Slice>();
    return op.axis > 1 && op.begin == program_.shape(slice.inputs[0])[op.axis] - 1;
}

bool Dataflow::drops_last_axis(const Instruction& reshape) const {
    Shape shape = program_.shape(reshape.outputs[0]);
    shape.push_back(1);
    return shape == program_.shape(reshape.inputs[0]);
}

}  // namespace tidemark::interop
