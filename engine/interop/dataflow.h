#pragma once

#include <array>
#include <vector>

#include "engine/ir/uses.h"

namespace tidemark::interop {

/// What one direction of an LSTM reads, as other tools have it: in one piece.
struct LstmOperands {
    ValueId input = 0;
    ValueId input_weight = 0;
    ValueId recurrent_weight = 0;
    ValueId input_bias = 0;
    ValueId recurrent_bias = 0;
    /// Of a padded sequence: the [N, 1, L] that the input and the biases are multiplied by.
    std::optional<ValueId> mask;
};

/// Finds the runs of ops that other tools have one operator for. The program must outlive it.
class Dataflow {
public:
    explicit Dataflow(const Program& program) : program_(program), uses_(find_uses(program)) {}

    /// Null for a weight or an input.
    const Instruction* writer(ValueId value) const;
    /// Null unless it is that op.
    template <class Kind>
    const Instruction* writer_if(ValueId value) const {
        const Instruction* found = writer(value);
        return found != nullptr && found->op.template is<Kind>() ? found : nullptr;
    }
    std::size_t reader_count(ValueId value) const { return uses_[value].readers.size(); }

    /// An Arithmetic's operands from before their Broadcasts, where NumPy's rules give the same.
    std::array<ValueId, 2> unstretched_operands(const Instruction& arithmetic) const;
    /// Throws an InputError unless the scan is driven as those of the LSTM blocks are.
    LstmOperands lstm_operands(const Instruction& scan) const;
    /// Whether positions only number the places of a tensor that has no padding.
    bool are_unpadded(ValueId positions) const;

    /// The axes along which a ReduceSum or a ReduceMax has more than one value.
    Shape reduced_axes(const Instruction& reduction) const;
    /// Whether a Slice takes the last position of a spatial axis, whatever its size.
    bool takes_last(const Instruction& slice) const;
    /// Whether a Reshape only removes a last axis of size 1.
    bool drops_last_axis(const Instruction& reshape) const;

private:
    const Program& program_;
    std::vector<Uses> uses_;
};

}  // namespace tidemark::interop
