#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/interop/onnx/import/allowance.h"
#include "engine/ir/tensor.h"
#include "engine/model/graph.h"

namespace tidemark::interop {

/// A block before it has an id, or a place in a group.
struct Layer {
    /// What the file calls it, such as "layer1.0/conv1". Empty if that says nothing.
    std::string name;
    std::string type;
    /// Without those that are the default.
    Properties properties;
    /// Places among the layers before it.
    std::vector<std::size_t> sources;
    /// Of one sample.
    Shape output;
    /// By their names within the block.
    Constants weights;
    /// Whether nothing else reads its first source.
    bool is_sole_reader = false;
};

/// What a layer gives, to one of its readers.
struct Outlet {
    std::size_t layer = 0;
    /// Of one sample.
    Shape shape;
    /// Whether this is the only reader, so that the layer may take on its work.
    bool exclusive = true;

    std::int64_t channels() const { return shape.front(); }
    std::int64_t positions() const { return element_count(shape) / channels(); }
};

/// Grows a list of layers. Methods throw an InputError if a block does not suit its sources or its
/// weights.
class ModelBuilder {
public:
    ModelBuilder(Allowance& allowance, ConstantStore store)
        : allowance_(allowance), store_(std::move(store)) {}

    Outlet start(const Shape& input);
    Outlet add(const std::string& name, const std::string& type, Properties properties,
               const std::vector<Outlet>& sources, Weights weights = {});
    /// For a block that only moves values: all who ask for the same one share it.
    Outlet rearrange(const Outlet& x, const std::string& type, const Properties& properties);
    /// Adds nothing if `x` has that shape.
    Outlet reshape(const Outlet& x, const Shape& shape);

    // These change the layer of `x` where they can, and else add one.

    Outlet activate(const std::string& name, const Outlet& x, const std::string& function);
    /// scale * x + shift, with a value for each channel.
    Outlet scale_and_shift(const std::string& name, const Outlet& x, std::vector<float> scale,
                           const std::vector<float>& shift);
    /// A dense layer on the channels at each position. The bias may be empty.
    Outlet project(const std::string& name, const Outlet& x, Tensor weight,
                   const std::vector<float>& bias);

    /// The logits that `x` is the sigmoid or the softmax of, if its layer ends in that `function`.
    std::optional<Outlet> take_logits(const Outlet& x, const std::string& function);

    const Layer& layer(std::size_t place) const { return layers_[place]; }
    /// The first source of a layer.
    Outlet source_of(std::size_t place) const;

    /// The layers that lead to `result`, and then an output block with these properties.
    std::vector<Layer> finish(const Outlet& result, Properties output) &&;

private:
    /// A depthwise convolution that changes no value.
    Outlet pass_through(const std::string& name, const Outlet& x);
    bool can_absorb(const Outlet& x, bool scales, bool shifts) const;
    void absorb(Layer& layer, const std::vector<float>& scale, const std::vector<float>& shift);

    Allowance& allowance_;
    ConstantStore store_;
    std::vector<Layer> layers_;
    /// By their source, and their type with its properties.
    std::map<std::pair<std::size_t, std::string>, Outlet> shared_;
};

/// One value for each of `count` channels. Throws an InputError if they are absurdly many.
std::vector<float> filled(std::int64_t count, float value);
Tensor as_row(std::vector<float> values);
/// The `out` layer that an attention block has until the file's own takes its place.
Tensor identity_matrix(std::int64_t size);

}  // namespace tidemark::interop
