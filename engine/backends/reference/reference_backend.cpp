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

void reference::compute(const ops::FusedOp& op, Call& call) {
    std::vector<Tensor> values = call.in;
    for (const Instruction& member : op.body->instructions) {
        Call inner;
        for (const ValueId id : member.inputs) {
            inner.in.push_back(values[id]);
        }
        for (const TensorType& type : op.body->types(member.outputs)) {
            inner.out.emplace_back(type);
        }
        compute_any(member.op, inner);
        values.insert(values.end(), inner.out.begin(), inner.out.end());
    }
    std::ranges::transform(op.body->results, call.out.begin(),
                           [&](ValueId id) { return values[id]; });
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
