#include "engine/backends/reference/reference_backend.h"

#include <algorithm>

#include "engine/backends/reference/kernels.h"
#include "engine/ir/program.h"

namespace tidemark {
namespace {

void compute_any(const Op& op, reference::Call& call) {
    Primitives::visit<void>(op, [&](const auto& kind) { reference::compute(kind, call); });
}

/// Works on copies, so that the kernels need not care which of their operands share memory.
void launch(const ReferenceBackend& backend, const Op& op, const Types& types,
            const Operands& operands) {
    reference::Call call;
    for (std::size_t index = 0; index < types.size(); ++index) {
        backend.download(operands.inputs[index], call.in.emplace_back(types[index]));
    }
    for (const TensorType& type : op.infer(types)) {
        call.out.emplace_back(type);
    }
    compute_any(op, call);
    const bool updates = call.out.empty();
    const std::vector<Tensor>& written = updates ? call.in : call.out;
    for (std::size_t index = 0; index < written.size(); ++index) {
        backend.upload(written[index], (updates ? operands.inputs : operands.outputs)[index]);
    }
}

}  // namespace

std::vector<Tensor> interpret(const Program& program, std::vector<Tensor> inputs) {
    std::vector<Tensor> values = std::move(inputs);
    values.resize(program.values.size());
    for (const Instruction& instruction : program.instructions) {
        // The operands are lent and not copied, as they may be whole volumes.
        reference::Call call;
        for (const ValueId id : instruction.inputs) {
            const bool is_repeated = std::ranges::count(instruction.inputs, id) > 1;
            call.in.push_back(is_repeated ? Tensor(values[id]) : std::move(values[id]));
        }
        for (const TensorType& type : program.types(instruction.outputs)) {
            call.out.emplace_back(type);
        }
        compute_any(instruction.op, call);
        for (std::size_t index = 0; index < call.in.size(); ++index) {
            values[instruction.inputs[index]] = std::move(call.in[index]);
        }
        for (std::size_t index = 0; index < call.out.size(); ++index) {
            values[instruction.outputs[index]] = std::move(call.out[index]);
        }
    }
    std::vector<Tensor> results;
    results.reserve(program.results.size());
    for (const ValueId id : program.results) {
        results.push_back(std::move(values[id]));
    }
    return results;
}

void reference::compute(const ops::FusedOp& op, Call& call) {
    call.out = interpret(*op.body, call.in);
}

Kernel ReferenceBackend::choose_kernel(const Op& op, const Types& inputs) const {
    return plain_kernel("reference", [backend = *this, op, inputs](const Operands& operands) {
        launch(backend, op, inputs, operands);
    });
}

void ReferenceBackend::upload(const Tensor& from, std::byte* to) const {
    std::ranges::copy(from.bytes(), to);
}

void ReferenceBackend::download(const std::byte* from, Tensor& to) const {
    std::copy_n(from, to.bytes().size(), to.bytes().begin());
}

}  // namespace tidemark
