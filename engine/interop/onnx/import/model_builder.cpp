#include "engine/interop/onnx/import/model_builder.h"

#include <algorithm>
#include <numeric>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/compile.h"
#include "engine/interop/lone_block.h"
#include "engine/runtime/weights.h"
#include "engine/support/error.h"

namespace tidemark::interop {

namespace {

std::string as_id(std::string name) {
    std::ranges::replace_if(
        name, [](char letter) { return find_id_fault({}, {&letter, 1}).has_value(); }, '_');
    name.erase(0, name.find_first_not_of('_'));
    name.erase(name.find_last_not_of('_') + 1);
    return name;
}

void check_fit(const std::map<std::string, Shape>& needed, const Weights& given) {
    for (const auto& [name, shape] : needed) {
        if (const Shape& found = given.at(name).shape(); found != shape) {
            reject("its {} is {}, but its input calls for {}", name, to_string(found),
                   to_string(shape));
        }
    }
}

}  // namespace

Shape Signal::stated_shape() const {
    Shape stated = shape;
    std::ranges::rotate(stated, stated.begin() + (channels_last ? 1 : 0));
    return stated;
}

Shape to_channels_first(std::size_t rank) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), -1);
    order.front() = std::ssize(order) - 1;
    return order;
}

Shape to_channels_last(std::size_t rank) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 1);
    order.back() = 0;
    return order;
}

Signal ModelBuilder::start(const Shape& input) {
    const Node node{.id = "x", .type = "input", .properties = {{"shape", PropertyValue(input)}}};
    if (const auto faults = find_faults(node); !faults.empty()) {
        reject("its input's {}", faults.front());
    }
    model_.graph.nodes.push_back(node);
    outputs_.push_back(input);
    return {0, input};
}

Signal ModelBuilder::add(const std::string& name, const std::string& type, Properties properties,
                         const std::vector<Signal>& sources, Weights weights) {
    std::erase_if(properties, [&](const auto& property) {
        return find_spec(find_block(type)->properties, property.first)->fallback == property.second;
    });
    Node node{.type = type, .properties = std::move(properties)};
    std::vector<LoneSource> shapes(sources.size());
    std::ranges::transform(sources, shapes.begin(),
                           [](const Signal& source) { return LoneSource{source.shape}; });
    const LoneBlock lowered = lower_alone(node, shapes);
    check_fit(lowered.weights, weights);

    for (const Signal& source : sources) {
        const std::size_t place = settle(source);
        node.sources.push_back(model_.graph.nodes[place].id);
    }
    node.id = ids_.take(as_id(name).empty() ? type : as_id(name));
    for (auto& [own_name, tensor] : weights) {
        weights_[node.id + "." + own_name] = std::move(tensor);
    }
    model_.graph.nodes.push_back(std::move(node));
    outputs_.push_back(lowered.output_shape());
    return {outputs_.size() - 1, outputs_.back()};
}

Signal ModelBuilder::activate(const std::string& name, const Signal& x,
                              const std::string& function) {
    if (Node& node = model_.graph.nodes[x.block];
        x.exclusive && find_spec(find_block(node.type)->properties, "activation") != nullptr &&
        !node.properties.contains("activation")) {
        node.properties["activation"] = function;
        return x;
    }
    return {add(name, "activation", {{"function", function}}, {as_made(x)}).block, x.shape};
}

Signal ModelBuilder::scale_and_shift(const std::string& name, const Signal& x,
                                     const std::vector<float>& scale,
                                     const std::vector<float>& shift) {
    const bool only_shifts = std::ranges::count(scale, 1) == std::ssize(scale);
    const Signal y = can_absorb_scale(x, only_shifts) ? x : pass_through(name, x);
    Node& node = model_.graph.nodes[y.block];
    const std::span weight = weights_.at(node.id + ".weight").floats();
    for (std::size_t place = 0; !only_shifts && place < weight.size(); ++place) {
        weight[place] *= scale[place / (weight.size() / scale.size())];
    }

    const std::string bias_name = node.id + ".bias";
    if (!weights_.contains(bias_name) &&
        (only_shifts || std::ranges::count(shift, 0) < std::ssize(shift))) {
        node.properties.erase("bias");
        weights_[bias_name] = Tensor(TensorType{{std::ssize(shift)}});
    }
    if (const auto found = weights_.find(bias_name); found != weights_.end()) {
        const std::span bias = found->second.floats();
        for (std::size_t channel = 0; channel < bias.size(); ++channel) {
            bias[channel] = bias[channel] * scale[channel] + shift[channel];
        }
    }
    return y;
}

Signal ModelBuilder::pass_through(const std::string& name, const Signal& x,
                                  const PropertyValue& padding) {
    const std::int64_t channels = x.shape.front();
    if (constexpr std::int64_t max_channels = 1 << 24; channels > max_channels) {
        reject("its input has {} channels, over the limit of {}", channels, max_channels);
    }
    const bool is_flat = x.shape.size() == 1;
    const Signal spatial{x.block, is_flat ? Shape{channels, 1} : x.shape};
    Shape filter(spatial.shape.size() + 1, 1);
    filter.front() = channels;
    const Signal y =
        add(name, "depthwise_conv", {{"kernel", 1}, {"padding", padding}, {"bias", false}},
            {spatial}, {{"weight", Tensor(filter, std::vector<float>(channels, 1))}});
    return {y.block, is_flat ? x.shape : y.shape};
}

Signal ModelBuilder::in_stated_order(const Signal& x) {
    return x.channels_last ? add("channels_last", "permute",
                                 {{"order", PropertyValue(to_channels_last(x.shape.size()))}}, {x})
                           : x;
}

Signal ModelBuilder::with_channels_last(const Signal& x) {
    if (x.channels_last || x.shape.size() == 1) {
        return x;
    }
    Signal y = add("channels_first", "permute",
                   {{"order", PropertyValue(to_channels_first(x.shape.size()))}}, {x});
    y.channels_last = true;
    return y;
}

std::pair<Model, Weights> ModelBuilder::finish(Signal result) && {
    // Converters move a lone channel to the end by a reshape.
    if (const Signal made{
            .block = result.block, .shape = outputs_[result.block], .channels_last = true};
        !result.channels_last && !result.is_softmax && made.shape.front() == 1 &&
        result.shape != made.shape && result.shape == made.stated_shape()) {
        result = made;
    }
    const bool is_sigmoid = !result.is_softmax && take_sigmoid(result);
    const bool is_binary = is_sigmoid || (!result.is_softmax && result.shape.front() == 1);
    Properties properties{{"loss", is_binary ? "binary_cross_entropy" : "cross_entropy"}};
    if (is_sigmoid || result.is_softmax) {
        properties["probabilities"] = true;
    }
    if (result.channels_last) {
        properties["channels_last"] = true;
    }
    const std::size_t last = settle(result);
    std::vector<Node>& nodes = model_.graph.nodes;
    nodes.push_back(
        {.id = "out", .type = "output", .sources = {nodes[last].id}, .properties = properties});
    // Outputs that an activation has squashed are no logits.
    if (!properties.contains("probabilities") && has_errors(analyze(model_, nullptr).diagnostics)) {
        nodes.back().properties["loss"] = "mse";
    }

    // A node that was read only for its shape leads nowhere now.
    const auto used = upstream_of(model_.graph, "out");
    std::erase_if(nodes, [&](const Node& node) { return !used.contains(node.id); });
    std::erase_if(weights_, [&](const auto& entry) {
        return !used.contains(entry.first.substr(0, entry.first.find('.')));
    });
    for (const auto& [name, tensor] : weights_) {
        if (!is_finite(tensor)) {
            reject("the weight '{}' holds NaN or infinity", name);
        }
    }
    return {std::move(model_), std::move(weights_)};
}

std::size_t ModelBuilder::settle(const Signal& x) {
    if (x.shape == outputs_[x.block]) {
        return x.block;
    }
    const std::pair key{x.block, x.shape};
    if (!reshapes_.contains(key)) {
        const Signal reshaped =
            x.shape.size() == 1
                ? add("flatten", "flatten", {}, {as_made(x)})
                : add("reshape", "reshape", {{"shape", PropertyValue(x.shape)}}, {as_made(x)});
        reshapes_[key] = reshaped.block;
    }
    return reshapes_.at(key);
}

bool ModelBuilder::take_sigmoid(Signal& x) {
    std::vector<Node>& nodes = model_.graph.nodes;
    Node& node = nodes[x.block];
    const auto function =
        node.properties.find(node.type == "activation" ? "function" : "activation");
    if (function == node.properties.end() || function->second != "sigmoid") {
        return false;
    }
    if (node.type == "activation") {
        x.block = std::ranges::find(nodes, node.sources.front(), &Node::id) - nodes.begin();
    } else {
        node.properties.erase(function);
    }
    return true;
}

/// Each of these blocks has a row of its weight for each channel, but for the transposed
/// convolution.
bool ModelBuilder::can_absorb_scale(const Signal& x, bool only_shifts) const {
    const Node& node = model_.graph.nodes[x.block];
    return x.exclusive && weights_.contains(node.id + ".weight") &&
           !node.properties.contains("activation") &&
           x.shape.front() == outputs_[x.block].front() &&
           (only_shifts || node.type != "conv_transpose");
}

}  // namespace tidemark::interop
