#include "engine/backends/unfused.h"

#include <algorithm>

#include "engine/support/text.h"

namespace tidemark {

namespace {

class Sequence {
public:
    Sequence(Program body, const std::vector<Kernel>& kernels, std::vector<Bytes> offsets)
        : body_(std::move(body)), offsets_(std::move(offsets)) {
        for (const Kernel& kernel : kernels) {
            launches_.push_back(kernel.build());
        }
    }

    void operator()(const Operands& operands) {
        for (std::size_t place = 0; place < launches_.size(); ++place) {
            const Instruction& member = body_.instructions[place];
            addresses_.clear();
            for (const auto* ids : {&member.inputs, &member.outputs}) {
                for (const ValueId id : *ids) {
                    addresses_.push_back(address_of(id, operands));
                }
            }
            const std::span all(addresses_);
            launches_[place]({all.first(member.inputs.size()), all.subspan(member.inputs.size()),
                              operands.scratch + offsets_.back()});
        }
    }

private:
    std::byte* address_of(ValueId id, const Operands& operands) const {
        if (id < operands.inputs.size()) {
            return operands.inputs[id];
        }
        const auto result = std::ranges::find(body_.results, id);
        return result == body_.results.end() ? operands.scratch + offsets_[id]
                                             : operands.outputs[result - body_.results.begin()];
    }

    Program body_;
    /// In scratch: of each value, and last of the kernels' own scratch.
    std::vector<Bytes> offsets_;
    std::vector<Launch> launches_;
    std::vector<std::byte*> addresses_;
};

}  // namespace

Kernel unfused_kernel(const Program& body, const ChooseKernel& choose) {
    std::vector<Bytes> offsets{0};
    for (ValueId id = 0; id < body.values.size(); ++id) {
        const bool is_inner =
            is_computed(body.values[id].role) && std::ranges::count(body.results, id) == 0;
        offsets.push_back(offsets.back() + (is_inner ? aligned(body.values[id].type.bytes()) : 0));
    }
    Kernel whole;
    std::vector<Kernel> kernels;
    for (const Instruction& member : body.instructions) {
        const Kernel& kernel = kernels.emplace_back(choose(member.op, body.types(member.inputs)));
        whole.scratch_bytes = std::max(whole.scratch_bytes, offsets.back() + kernel.scratch_bytes);
        whole.members.push_back(kernel.implementation);
    }
    whole.implementation = joined(whole.members, " + ");
    whole.build = [=] { return Launch(Sequence(body, kernels, offsets)); };
    return whole;
}

}  // namespace tidemark
