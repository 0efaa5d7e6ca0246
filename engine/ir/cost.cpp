#include "engine/ir/cost.h"

#include <algorithm>
#include <span>

namespace tidemark {

namespace {

/// A processor does about this much arithmetic in the time that it takes to move a byte.
constexpr double flops_per_byte = 10;

double size_of(const TensorType& type) {
    return static_cast<double>(type.elements());
}

/// Each weight meets each position of the convolution's output once.
double products(const TensorType& weight, const TensorType& y) {
    return 2 * size_of(weight) * static_cast<double>(Extent(y.shape).rows());
}

template <class Kind>
double count(const Kind& op, std::span<const TensorType> in, const Types& out) {
    if constexpr (requires { op.pass; }) {
        return count(op.pass, in.subspan(1), out);
    } else if constexpr (std::is_same_v<Kind, ops::Conv> || std::is_same_v<Kind, ops::LstmScan>) {
        return products(in[1], out[0]);
    } else if constexpr (std::is_same_v<Kind, ops::ConvInputGrad> ||
                         std::is_same_v<Kind, ops::LstmScanGrad>) {
        return products(in.back(), in[0]);
    } else if constexpr (std::is_same_v<Kind, ops::ConvWeightGrad>) {
        return products(out[0], in[1]);
    } else if constexpr (std::is_same_v<Kind, ops::FusedOp>) {
        double flops = 0;
        for (const Instruction& member : op.body->instructions) {
            flops += flops_of(*op.body, member);
        }
        return flops;
    } else if constexpr (std::is_same_v<Kind, ops::MatMul>) {
        return 2 * size_of(in[0]) * static_cast<double>(out[0].shape[1]);
    } else {
        return std::max(in.empty() ? 0 : size_of(in[0]), out.empty() ? 0 : size_of(out[0]));
    }
}

}  // namespace

double flops_of(const Program& program, const Instruction& instruction) {
    const Types in = program.types(instruction.inputs);
    const Types out = program.types(instruction.outputs);
    return std::visit([&](const auto& kind) { return count(kind, in, out); }, instruction.op);
}

double cost_of(const Program& program, const Instruction& instruction) {
    double cost = flops_of(program, instruction);
    for (const auto* ids : {&instruction.inputs, &instruction.outputs}) {
        for (const ValueId id : *ids) {
            cost += flops_per_byte * static_cast<double>(program.values[id].type.bytes());
        }
    }
    return cost;
}

}  // namespace tidemark
