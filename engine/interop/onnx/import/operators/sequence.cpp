#include "engine/interop/onnx/import/operators/sequence.h"

#include <algorithm>
#include <cmath>

#include "engine/interop/onnx/import/constants.h"

namespace tidemark::interop {

namespace {

/// The rows of a dense layer that make the queries, the keys or the values.
struct Projection {
    Outlet input;
    Tensor weight;
    /// Empty if it has none.
    std::vector<float> bias;
};

bool is_linear(const Layer& layer) {
    const auto changes_nothing = [](const auto& property) {
        return property.first == "features" || property.first == "per_position" ||
               property.first == "channels" || property.first == "bias" ||
               (property.first == "kernel" && property.second == PropertyValue(1));
    };
    return (layer.type == "dense" || layer.type == "conv") &&
           std::ranges::all_of(layer.properties, changes_nothing);
}

/// Follows `x` back to its dense layer, through any parts that are taken of that and factors that
/// it is multiplied by.
Projection trace_projection(const ModelBuilder& model, const Outlet& x, float factor) {
    constexpr int max_steps = 8;
    std::vector<float> factors = filled(x.channels(), factor);
    std::int64_t first = 0;
    std::size_t place = x.layer;
    for (int step = 0; !is_linear(model.layer(place)); ++step) {
        const Layer& layer = model.layer(place);
        if (step == max_steps || (layer.type != "slice" && layer.type != "scale")) {
            reject(
                "Tidemark's attention needs queries, keys and values straight from dense "
                "layers, but one of them comes from a block of type '{}'",
                layer.type);
        }
        if (layer.type == "scale") {
            const std::vector<float> scale = layer.weights.at("weight").floats();
            std::ranges::transform(factors, std::span(scale).subspan(first), factors.begin(),
                                   std::multiplies());
        } else if (layer.properties.contains("start")) {
            first += layer.properties.at("start").integer();
        }
        place = layer.sources.front();
    }

    const Constants& weights = model.layer(place).weights;
    const Outlet input = model.source_of(place);
    const auto rows = [&](const std::string& name, std::int64_t width) {
        const std::vector<float> whole = weights.at(name).floats();
        const auto own = std::span(whole).subspan(first * width, x.channels() * width);
        std::vector<float> values(own.size());
        for (std::size_t index = 0; index < own.size(); ++index) {
            values[index] = own[index] * factors[index / width];
        }
        return values;
    };
    return {input, Tensor({x.channels(), input.channels()}, rows("weight", input.channels())),
            weights.contains("bias") ? rows("bias", 1) : std::vector<float>()};
}

/// How many heads a tensor of [..., L, size] has. They must share its source's channels in order.
std::int64_t count_heads(const Signal& x) {
    const Shape& shape = x.shape();
    const std::int64_t length = x.source.positions();
    const std::int64_t heads = shape.size() < 3 ? 0 : x.source.channels() / shape.back();
    if (heads == 0 || shape[shape.size() - 2] != length ||
        x.arrangement.runs != merged(Runs{{x.arrangement.batch(), 0},
                                          {heads, shape.back() * length},
                                          {length, 1},
                                          {shape.back(), length}})) {
        reject(
            "Tidemark's attention is over all positions, with heads of neighbouring channels, "
            "and its input of {} is not laid out so",
            to_string(shape));
    }
    return heads;
}

/// Each is [..., L, size]. `scale` multiplies the scores.
Signal add_attention(const NodeView& view, const std::array<Signal, 3>& operands, double scale,
                     bool causal) {
    const auto& [q, k, v] = operands;
    const std::int64_t heads = count_heads(q);
    const std::int64_t key_heads = count_heads(k);
    if (count_heads(v) != key_heads || v.shape() != k.shape() ||
        q.shape().back() != k.shape().back()) {
        reject("its heads of {}, {} and {} do not fit together", to_string(q.shape()),
               to_string(k.shape()), to_string(v.shape()));
    }
    // The block divides by the root of a head's size, and the queries take on what is left.
    const double left = scale * std::sqrt(q.shape().back());
    std::map<std::string, Projection> parts{
        {"q.", trace_projection(view.model, q.source, static_cast<float>(left))},
        {"k.", trace_projection(view.model, k.source, 1)},
        {"v.", trace_projection(view.model, v.source, 1)}};
    std::vector sources{parts["q."].input};
    const std::int64_t channels = sources.front().channels();
    if (parts["k."].input.layer != parts["v."].input.layer || q.source.channels() != channels) {
        reject(
            "Tidemark's attention takes keys and values from one tensor, and its queries have "
            "as many channels as the tensor that they are made of");
    }
    if (parts["k."].input.layer != sources.front().layer) {
        sources.push_back(parts["k."].input);
    }
    parts["out."].weight = identity_matrix(channels);

    const bool has_bias =
        std::ranges::any_of(parts, [](const auto& part) { return !part.second.bias.empty(); });
    Weights weights;
    for (auto& [prefix, part] : parts) {
        if (has_bias) {
            part.bias.resize(part.weight.shape().front());
            weights[prefix + "bias"] = as_row(part.bias);
        }
        weights[prefix + "weight"] = std::move(part.weight);
    }
    Properties properties{{"heads", heads}, {"causal", causal}, {"bias", has_bias}};
    if (key_heads != heads) {
        properties["kv_heads"] = key_heads;
    }
    return {view.model.add(view.name(), "attention", properties, sources, std::move(weights)),
            q.arrangement};
}

/// The source of a sequence. It may be an image, whose positions blocks count row by row.
Outlet positions_in_order(ModelBuilder& model, const Signal& x, std::size_t channel_axis) {
    const Signal in_rows = as_signal({.shape = {x.source.channels(), x.source.positions()}},
                                     x.shape().front(), channel_axis);
    return x.source.shape.size() > 1 && x.arrangement == in_rows.arrangement
               ? x.source
               : in_stated_order(model, x, channel_axis).source;
}

/// Whether a product spreads each key head over neighbouring query heads, or pairs them up.
bool heads_pair_up(Shape queries, Shape keys) {
    if (queries.size() != keys.size()) {
        return false;
    }
    keys.resize(keys.size() - 2);
    while (!keys.empty() && keys.back() == 1) {
        keys.pop_back();
    }
    queries.resize(keys.size());
    return queries == keys;
}

}  // namespace

Signal import_attention(const NodeView& view) {
    const Shape& shape = view.signal().shape();
    const auto given = std::ranges::count_if(view.node.inputs,
                                             [](const std::string& name) { return !name.empty(); });
    if (given > 3 || view.node.attribute("softcap", 0.0f) != 0) {
        reject("Tidemark's attention takes no mask, no past keys and no 'softcap'");
    }
    std::array operands{view.signal(0), view.signal(1), view.signal(2)};
    for (Signal& x : operands) {
        const Shape sample = x.sample();
        if (sample.size() == 3) {
            continue;
        }
        const std::int64_t heads =
            view.node.integer(&x == operands.data() ? "q_num_heads" : "kv_num_heads", 0);
        if (sample.size() != 2 || heads < 1 || sample[1] % heads != 0) {
            reject("its 'q_num_heads' and 'kv_num_heads' do not suit its input of {}",
                   to_string(x.shape()));
        }
        x.arrangement.shape = {view.known.batch, sample[0], heads, sample[1] / heads};
        x = transposed(view.model, x, {0, 2, 1, 3});
    }
    const auto usual = static_cast<float>(1 / std::sqrt(operands[0].shape().back()));
    Signal y = add_attention(view, operands, view.node.attribute("scale", usual),
                             view.node.integer("is_causal", 0) != 0);
    if (shape.size() == 3) {
        y = transposed(view.model, y, {0, 2, 1, 3});
        y.arrangement.shape = shape;
    }
    return y;
}

Signal import_written_out_attention(const NodeView& view) {
    const Signal& q = view.signal(0);
    const Signal& keys = view.signal(1);
    const std::size_t rank = q.shape().size();
    if (rank < 3 || view.axis(-1) != rank - 1 || !heads_pair_up(q.shape(), keys.shape())) {
        reject(
            "Tidemark's attention takes a softmax over the keys of each head, which the "
            "product of {} and {} does not get",
            to_string(q.shape()), to_string(keys.shape()));
    }
    Shape order = axes_in_order(rank);
    std::swap(order[rank - 2], order[rank - 1]);
    const double factor = number_operand(view.node, "scale", view.optional_constant(3), 1);
    return add_attention(view, {q, transposed(view.model, keys, order), view.signal(2)},
                         view.node.integer("divides", 0) != 0 ? 1 / factor : factor, false);
}

Signal import_class_tokens(const NodeView& view) {
    constexpr std::int64_t max_tokens = 16;
    const std::size_t last = view.node.inputs.size() - 1;
    if (!view.is_signal(last) || view.signal(last).sample().size() != 2) {
        reject("Tidemark joins constants only to the start of a sequence, as class tokens");
    }
    const Signal& sequence = view.signal(last);
    const std::size_t axis = place_of_axis(view.node.integer("axis", 1), 3);
    if (axis == 0) {
        reject("it joins along the batch");
    }
    const std::size_t channel_axis = 3 - axis;
    Outlet y = positions_in_order(view.model, sequence, channel_axis);
    for (std::size_t index = last; index-- > 0;) {
        Constant tokens = view.constant(index);
        tokens.shape = common_shape(tokens.shape, {1, 1, 1});
        if (tokens.shape.size() != 3 || tokens.shape[channel_axis] != y.channels() ||
            y.positions() + tokens.shape[axis] > sequence.shape()[axis] + max_tokens) {
            reject("its constant of {} is not up to {} class tokens for {}",
                   to_string(tokens.shape), max_tokens, to_string(sequence.shape()));
        }
        tokens = for_one_sample(tokens, view.known.batch);
        for (std::int64_t place = tokens.shape[axis]; place-- > 0;) {
            y = view.model.add("", "class_token", {}, {y},
                               {{"weight", as_row(sliced(tokens, {axis, place, 1}).floats())}});
        }
    }
    return y.shape.size() == 2 ? as_signal(y, view.known.batch, channel_axis) : sequence;
}

Signal add_position_embedding(const NodeView& view, const Signal& x, const Constant& table) {
    Shape sample = x.shape();
    if (x.arrangement.batch() > 1) {
        const auto axes = x.arrangement.by_axis().value_or(std::vector<Runs>());
        const auto batch = std::ranges::find(axes, Runs{{x.arrangement.batch(), 0}});
        if (batch == axes.end()) {
            reject("its input of {} has no axis that is the batch alone", to_string(x.shape()));
        }
        sample[batch - axes.begin()] = 1;
    }
    // From the order in which the file's tensor meets the values, to that of the source.
    Constant values = broadcast(table, sample);
    const Runs runs = within_sample(x.arrangement.runs);
    values.shape.resize(runs.size());
    std::ranges::transform(runs, values.shape.begin(), &Run::size);
    Shape order = axes_in_order(runs.size());
    std::ranges::sort(order, std::greater(),
                      [&](std::int64_t place) { return runs[place].stride; });
    values = transposed(values, order);

    const std::int64_t channels = x.source.channels();
    if (x.source.positions() == 1) {
        return {
            view.model.scale_and_shift(view.name(), x.source, filled(channels, 1), values.floats()),
            x.arrangement};
    }
    values.shape = {channels, x.source.positions()};
    values = transposed(values, {1, 0});
    return {view.model.add("", "position_embedding", {}, {x.source},
                           {{"weight", Tensor(values.shape, values.floats())}}),
            x.arrangement};
}

}  // namespace tidemark::interop
