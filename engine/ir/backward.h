#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/ir/builder.h"

namespace tidemark {

/// For each value that has a gradient so far, the value that holds it.
using Gradients = std::map<ValueId, ValueId>;

/// The recomputed or rebuilt values that the backward pass reads in place of the forward pass's
/// own, so that those need not be kept.
class ValueMap {
public:
    ValueMap() = default;
    /// Falls back on `outer`, which must outlive it.
    explicit ValueMap(const ValueMap* outer) : outer_(outer) {}

    void set(ValueId original, ValueId replacement) { own_[original] = replacement; }
    /// The original itself if nothing replaces it.
    ValueId operator[](ValueId original) const;

private:
    const ValueMap* outer_ = nullptr;
    std::unordered_map<ValueId, ValueId> own_;
};

/// What an op's gradient rule sees: one forward instruction, and the means to add backward ones.
/// A rule gives every gradient it can; those that nobody reads are pruned afterwards.
class Backward : public Builder {
public:
    Backward(Program& program, Instruction forward, Gradients& gradients,
             const ValueMap& value_map);

    std::size_t input_count() const { return forward_.inputs.size(); }
    ValueId input(std::size_t index) const { return value_map_[forward_.inputs.at(index)]; }
    ValueId output(std::size_t index) const { return value_map_[forward_.outputs.at(index)]; }
    Shape input_shape(std::size_t index) const { return shape(input(index)); }
    /// Empty if the loss does not depend on that output.
    std::optional<ValueId> gradient_of(std::size_t output);
    /// Of the first output, for a rule that passes no gradient through the others.
    ValueId gradient();
    /// Throws std::logic_error if an output has a gradient that the rule has not asked for.
    void check_all_taken() const;

    /// Adds `contribution` to the gradient of an input.
    void give(std::size_t index, ValueId contribution);
    /// Emits an op and gives its outputs to the inputs from `index` on.
    void derive(std::size_t index, Op op, std::vector<ValueId> inputs);

private:
    Instruction forward_;
    /// The outputs whose gradients the rule has asked for.
    OperandSet taken_;
    Gradients& gradients_;
    const ValueMap& value_map_;
};

}  // namespace tidemark
