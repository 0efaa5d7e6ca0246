#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/interop/unique_names.h"
#include "engine/ir/tensor.h"
#include "engine/model/model.h"

namespace tidemark::interop {

/// A tensor that depends on the input: a block's output, perhaps seen in another shape. A reshape
/// block is added only where a block needs that shape, so [C, 1, 1] between a global pool and a
/// dense block costs nothing.
struct Signal {
    /// A place among the model's nodes.
    std::size_t block = 0;
    Shape shape;
    /// Whether only one node reads the block's output, so that the block may take on its work.
    bool exclusive = true;
    /// Whether the file's tensor has the channels of `shape` last. The blocks keep them first, so a
    /// transposition that a later one undoes costs nothing either.
    bool channels_last = false;
    /// Whether the file's tensor is the softmax of this over its channels. No block computes that,
    /// so it must be the output.
    bool is_softmax = false;

    /// As the file has it.
    Shape stated_shape() const;
};

/// The orders of a sample's axes that take its channels from last to first, and back.
Shape to_channels_first(std::size_t rank);
Shape to_channels_last(std::size_t rank);

/// Grows a flat model block by block. Methods throw an InputError if a block does not suit its
/// sources or its weights. A `name` is made into an id that no other block has.
class ModelBuilder {
public:
    Signal start(const Shape& input);
    /// `weights` are named within the block. Properties that are the default are left out.
    Signal add(const std::string& name, const std::string& type, Properties properties,
               const std::vector<Signal>& sources, Weights weights = {});

    /// These two change the signal's own block where they can, and else add one.
    Signal activate(const std::string& name, const Signal& x, const std::string& function);
    /// scale * x + shift, with a value for each channel.
    Signal scale_and_shift(const std::string& name, const Signal& x,
                           const std::vector<float>& scale, const std::vector<float>& shift);
    /// A depthwise convolution that changes no value, but for this padding.
    Signal pass_through(const std::string& name, const Signal& x, const PropertyValue& padding = 0);

    /// The signal in the shape that its block gives it.
    Signal as_made(const Signal& x) const { return {x.block, outputs_[x.block], x.exclusive}; }

    /// The same tensor of the file, from a block that has its axes in the file's order.
    Signal in_stated_order(const Signal& x);
    /// The same, from a block that has its last axis first.
    Signal with_channels_last(const Signal& x);

    /// Adds the output block, with the loss that the result calls for.
    std::pair<Model, Weights> finish(Signal result) &&;

private:
    /// The place of a block that gives the signal in its shape.
    std::size_t settle(const Signal& x);
    /// Whether the signal's block ended in a sigmoid, which it now leaves to the output.
    bool take_sigmoid(Signal& x);
    bool can_absorb_scale(const Signal& x, bool only_shifts) const;

    Model model_;
    Weights weights_;
    /// Of each node.
    std::vector<Shape> outputs_;
    std::map<std::pair<std::size_t, Shape>, std::size_t> reshapes_;
    UniqueNames ids_{"x", "out"};
};

}  // namespace tidemark::interop
