#pragma once

#include <map>
#include <string>

#include "engine/ir/tensor.h"

namespace tidemark::interop {

/// Where weights lie in a published `state_dict`. Import reads it one way, and export the other.
struct Binding {
    enum class Layout {
        same,
        /// A Linear, which LoRA adapts.
        linear,
        /// GPT-2's Conv1D: a Linear with its weight transposed.
        transposed,
        /// A 1 x 1 convolution that stands for a dense layer.
        pointwise,
        /// With axes of size 1 in front, to [1, L, C].
        sequence,
        /// A row of a table.
        row,
    };

    /// Of a module, or of a single tensor.
    std::string name;
    Layout layout = Layout::same;
    /// A fused layer holds several of ours, one after the other along its outputs.
    std::int64_t part = 0;
    std::int64_t parts = 1;

    bool is_linear() const { return layout == Layout::linear || layout == Layout::transposed; }
    Shape published_shape(Shape own) const;
    /// Our weight, of that shape, from the published tensor.
    Tensor extract(Tensor published, const Shape& own) const;
    /// Writes our weight to its place in the published tensor.
    void insert(const Tensor& own, Tensor& published) const;
};

/// By our name for a layer, such as "layers.0.attend.q", or for a single weight.
using Bindings = std::map<std::string, Binding, std::less<>>;

/// That of one weight, with its tensor's name.
Binding binding_of(const Bindings& bindings, const std::string& weight);

}  // namespace tidemark::interop
