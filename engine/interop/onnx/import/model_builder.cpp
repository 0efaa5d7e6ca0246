#include "engine/interop/onnx/import/model_builder.h"

#include <algorithm>

#include "engine/blocks/catalogue.h"
#include "engine/interop/lone_block.h"
#include "engine/model/property_text.h"
#include "engine/support/error.h"

namespace tidemark::interop {

namespace {

void check_fit(const std::map<std::string, Shape>& needed, const Weights& given) {
    for (const auto& [name, shape] : needed) {
        if (const Shape& found = given.at(name).shape(); found != shape) {
            reject("its {} is {}, but its input calls for {}", name, to_string(found),
                   to_string(shape));
        }
    }
}

bool differs_from(std::span<const float> values, float value) {
    return std::ranges::count(values, value) < std::ssize(values);
}

/// What the names of the weights that make a layer's output begin with.
std::string last_part(const Layer& layer) {
    return layer.type == "attention" ? "out." : "";
}

/// Gives each of a layer's weights a bias of zeros.
void add_biases(Layer& layer) {
    layer.properties.erase("bias");
    const auto zeros = [](std::int64_t count) { return Constant{{count}, filled(count, 0)}; };
    if (layer.type != "attention") {
        layer.weights["bias"] = zeros(layer.output.front());
        return;
    }
    for (const std::string part : {"q.", "k.", "v.", "out."}) {
        layer.weights[part + "bias"] = zeros(layer.weights.at(part + "weight").shape.front());
    }
}

bool awaits_out_layer(const Layer& layer) {
    return layer.type == "attention" &&
           layer.weights.at("out.weight").tensor() == identity_matrix(layer.output.front()) &&
           (!layer.weights.contains("out.bias") ||
            !differs_from(layer.weights.at("out.bias").floats(), 0));
}

}  // namespace

Outlet ModelBuilder::start(const Shape& input) {
    const Node node{.id = "x", .type = "input", .properties = {{"shape", PropertyValue(input)}}};
    if (const auto faults = find_faults(node); !faults.empty()) {
        reject("its input's {}", faults.front());
    }
    layers_.push_back({.type = node.type, .properties = node.properties, .output = input});
    return {0, input};
}

Outlet ModelBuilder::add(const std::string& name, const std::string& type, Properties properties,
                         const std::vector<Outlet>& sources, Weights weights) {
    for (const auto& [own_name, tensor] : weights) {
        allowance_.spend(tensor.shape());
    }
    std::erase_if(properties, [&](const auto& property) {
        return find_spec(find_block(type)->properties, property.first)->fallback == property.second;
    });
    Layer layer{.name = name, .type = type, .is_sole_reader = sources.front().exclusive};
    std::vector<LoneSource> shapes;
    for (const Outlet& source : sources) {
        shapes.push_back({source.shape});
        layer.sources.push_back(source.layer);
    }
    const LoneBlock lowered = lower_alone({.type = type, .properties = properties}, shapes);
    check_fit(lowered.weights, weights);
    layer.properties = std::move(properties);
    layer.output = lowered.output_shape();
    for (; !weights.empty(); weights.erase(weights.begin())) {
        layer.weights[weights.begin()->first] = store_.keep(weights.begin()->second);
    }
    layers_.push_back(std::move(layer));
    return {layers_.size() - 1, layers_.back().output};
}

Outlet ModelBuilder::rearrange(const Outlet& x, const std::string& type,
                               const Properties& properties) {
    std::pair key{x.layer, type};
    for (const auto& [name, value] : properties) {
        key.second += " " + to_text(value);
    }
    if (!shared_.contains(key)) {
        const Outlet y = add("", type, properties, {x});
        shared_[key] = {y.layer, y.shape, false};
    }
    return shared_.at(key);
}

Outlet ModelBuilder::reshape(const Outlet& x, const Shape& shape) {
    if (x.shape == shape) {
        return x;
    }
    return shape.size() == 1 ? rearrange(x, "flatten", {})
                             : rearrange(x, "reshape", {{"shape", PropertyValue(shape)}});
}

Outlet ModelBuilder::activate(const std::string& name, const Outlet& x,
                              const std::string& function) {
    if (Layer& layer = layers_[x.layer];
        x.exclusive && find_spec(find_block(layer.type)->properties, "activation") != nullptr &&
        !layer.properties.contains("activation")) {
        layer.properties["activation"] = function;
        return x;
    }
    return add(name, "activation", {{"function", function}}, {x});
}

Outlet ModelBuilder::scale_and_shift(const std::string& name, const Outlet& x,
                                     std::vector<float> scale, const std::vector<float>& shift) {
    allowance_.spend({x.channels()});
    const bool shifts = differs_from(shift, 0);
    Outlet y = x;
    // A scale block and a shift are one step, which the layer before may take on.
    if (shifts && x.exclusive && layers_[x.layer].type == "scale") {
        std::ranges::transform(scale, layers_[x.layer].weights.at("weight").floats(), scale.begin(),
                               std::multiplies());
        y = source_of(x.layer);
    }
    if (!can_absorb(y, differs_from(scale, 1), shifts)) {
        if (!shifts) {
            return differs_from(scale, 1) ? add(name, "scale", {}, {y}, {{"weight", as_row(scale)}})
                                          : y;
        }
        y = pass_through(name, y);
    }
    Layer& layer = layers_[y.layer];
    absorb(layer, scale, shift);
    if (layer.name.empty() && layer.type != "attention") {
        layer.name = name;  // a bias keeps its name where an exporter has transposed the weight
    }
    return y;
}

Outlet ModelBuilder::project(const std::string& name, const Outlet& x, Tensor weight,
                             const std::vector<float>& bias) {
    if (Layer& layer = layers_[x.layer];
        x.exclusive && weight.shape() == Shape(2, x.channels()) && awaits_out_layer(layer)) {
        layer.weights["out.weight"] = store_.keep(weight);
        if (!bias.empty()) {
            absorb(layer, filled(x.channels(), 1), bias);
        }
        return x;
    }
    const Properties properties{{"features", weight.shape().front()},
                                {"bias", !bias.empty()},
                                {"per_position", x.positions() > 1}};
    Weights weights;
    weights["weight"] = std::move(weight);
    if (!bias.empty()) {
        weights["bias"] = as_row(bias);
    }
    return add(name, "dense", properties, {x.positions() > 1 ? x : reshape(x, {x.channels()})},
               std::move(weights));
}

std::optional<Outlet> ModelBuilder::take_logits(const Outlet& x, const std::string& function) {
    Layer& layer = layers_[x.layer];
    const bool is_alone = layer.type == "activation";
    const auto stated = layer.properties.find(is_alone ? "function" : "activation");
    const bool is_stated = stated != layer.properties.end() && stated->second == function;
    if (layer.type == function || (is_stated && is_alone)) {
        return source_of(x.layer);
    }
    if (!is_stated) {
        return std::nullopt;
    }
    layer.properties.erase(stated);
    return x;
}

Outlet ModelBuilder::source_of(std::size_t place) const {
    const std::size_t source = layers_[place].sources.front();
    return {source, layers_[source].output, layers_[place].is_sole_reader};
}

std::vector<Layer> ModelBuilder::finish(const Outlet& result, Properties output) && {
    layers_.push_back({.type = "output",
                       .properties = std::move(output),
                       .sources = {result.layer},
                       .output = result.shape});
    // A layer leads nowhere if only its shape was read, or if another took over its weights.
    std::vector<bool> is_used(layers_.size());
    is_used.back() = true;
    for (std::size_t place = layers_.size(); place-- > 0;) {
        for (const std::size_t source : layers_[place].sources) {
            is_used[source] = is_used[source] || is_used[place];
        }
    }
    std::vector<Layer> used;
    std::vector<std::size_t> new_places;
    for (Layer& layer : layers_) {
        new_places.push_back(used.size());
        if (is_used[new_places.size() - 1]) {
            for (std::size_t& source : layer.sources) {
                source = new_places[source];
            }
            used.push_back(std::move(layer));
        }
    }
    return used;
}

Outlet ModelBuilder::pass_through(const std::string& name, const Outlet& x) {
    const Outlet spatial = x.shape.size() == 1 ? reshape(x, {x.channels(), 1}) : x;
    Shape filter(spatial.shape.size() + 1, 1);
    filter.front() = x.channels();
    return add(name, "depthwise_conv", {{"kernel", 1}, {"bias", false}}, {spatial},
               {{"weight", Tensor(filter, filled(x.channels(), 1))}});
}

/// Each of these blocks has a row of its weight for each channel, but for the transposed
/// convolution.
bool ModelBuilder::can_absorb(const Outlet& x, bool scales, bool shifts) const {
    const Layer& layer = layers_[x.layer];
    const auto is_among = [&](std::initializer_list<std::string_view> types) {
        return std::ranges::count(types, layer.type) > 0;
    };
    return x.exclusive && !layer.properties.contains("activation") &&
           (is_among({"attention", "batch_norm", "conv", "dense", "depthwise_conv", "group_norm",
                      "layer_norm"}) ||
            (!scales && is_among({"conv_transpose"})) ||
            (!shifts && is_among({"rms_norm", "scale"})));
}

void ModelBuilder::absorb(Layer& layer, const std::vector<float>& scale,
                          const std::vector<float>& shift) {
    const bool scales = differs_from(scale, 1);
    Constant& weight = layer.weights.at(last_part(layer) + "weight");
    allowance_.spend(weight.shape);
    if (scales) {
        std::vector<float> values = weight.floats();
        for (std::size_t place = 0; place < values.size(); ++place) {
            values[place] *= scale[place / (values.size() / scale.size())];
        }
        weight = store_.keep(Constant{weight.shape, std::move(values)});
    }

    // A shift by zeros is a bias too, if it is all that the node does.
    const std::string bias_name = last_part(layer) + "bias";
    if (layer.properties.contains("bias") && (!scales || differs_from(shift, 0))) {
        add_biases(layer);
    }
    if (const auto found = layer.weights.find(bias_name); found != layer.weights.end()) {
        std::vector<float> bias = found->second.floats();
        for (std::size_t channel = 0; channel < bias.size(); ++channel) {
            bias[channel] = bias[channel] * scale[channel] + shift[channel];
        }
        found->second.values = std::move(bias);
    }
}

std::vector<float> filled(std::int64_t count, float value) {
    if (constexpr std::int64_t max_channels = 1 << 24; count > max_channels) {
        reject("its input has {} channels, over the limit of {}", count, max_channels);
    }
    std::vector<float> values(count, value);
    return values;
}

Tensor as_row(std::vector<float> values) {
    const Shape shape{std::ssize(values)};
    return {shape, std::move(values)};
}

Tensor identity_matrix(std::int64_t size) {
    Tensor matrix(TensorType{{size, size}});
    for (std::int64_t row = 0; row < size; ++row) {
        matrix.floats()[row * (size + 1)] = 1;
    }
    return matrix;
}

}  // namespace tidemark::interop
