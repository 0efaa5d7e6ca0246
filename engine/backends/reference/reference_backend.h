#pragma once

#include "engine/backends/backend.h"
#include "engine/ir/program.h"

namespace tidemark {

/// The definition of each op, written to be read: one thread, PyTorch's order, sums in double.
/// It shares no arithmetic with the back ends that are checked against it.
class ReferenceBackend final : public HostBackend {
public:
    std::string description() const override { return "reference"; }
    Kernel choose_kernel(const Op& op, const Types& inputs) const override;
    void upload(const Tensor& from, std::byte* to) const override;
    void download(const std::byte* from, Tensor& to) const override;
};

/// Runs a program of primitives on the host, with no plan. Its first values are the inputs.
std::vector<Tensor> interpret(const Program& program, std::vector<Tensor> inputs);

}  // namespace tidemark
