#include "engine/interop/onnx/import/operators/arithmetic.h"

#include <algorithm>

#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/operators/sequence.h"

namespace tidemark::interop {

namespace {

/// A constant that a node broadcasts over a signal: with the signal's rank, and for one sample.
Constant aligned_with(const Signal& x, Constant constant) {
    if (common_shape(constant.shape, x.shape()) != x.shape()) {
        reject("its constant of {} is neither one number nor one for each channel of {}",
               to_string(constant.shape), to_string(x.source.shape));
    }
    constant.shape = common_shape(constant.shape, Shape(x.shape().size(), 1));
    return x.arrangement.has_batch_first() ? for_one_sample(constant, x.shape().front()) : constant;
}

/// The signal with its channels where a constant varies, and the constant's value for each.
std::pair<Signal, std::vector<float>> by_channel(ModelBuilder& model, const Signal& x,
                                                 const Constant& constant) {
    const std::int64_t count = element_count(constant.shape);
    if (count == 1) {
        return {x, filled(x.source.channels(), constant.floats().front())};
    }
    const auto axis = std::ranges::find(constant.shape, count) - constant.shape.begin();
    return {with_channels_at(model, x, axis), constant.floats()};
}

/// One operand is a constant.
Signal import_scale_or_shift(const NodeView& view) {
    const std::string& op = view.node.op;
    const bool signal_first = view.is_signal(0);
    if (op == "Div" && !signal_first) {
        reject("Tidemark divides only by a constant");
    }
    const Signal& given = view.signal(signal_first ? 0 : 1);
    const Constant constant = aligned_with(given, view.constant(signal_first ? 1 : 0));
    if (std::ranges::count_if(constant.shape, [](std::int64_t size) { return size > 1; }) > 1) {
        if (op != "Add") {
            reject(
                "its constant of {} varies along several axes, and Tidemark only adds such a one",
                to_string(constant.shape));
        }
        return add_position_embedding(view, given, constant);
    }
    auto [x, values] = by_channel(view.model, given, constant);
    std::vector<float> scale(values.size(), op == "Sub" && !signal_first ? -1 : 1);
    std::vector<float> shift(values.size());
    if (op == "Div" || (op == "Sub" && signal_first)) {
        std::ranges::transform(values, values.begin(),
                               [&](float value) { return op == "Div" ? 1 / value : -value; });
    }
    (op == "Mul" || op == "Div" ? scale : shift) = std::move(values);

    // A layer scale may be a millionth. Inside the weights before it, one step would swamp it.
    const bool is_layer_scale = op == "Mul" && element_count(constant.shape) > 1 &&
                                !view.model.layer(x.source.layer).type.ends_with("norm");
    x.source = is_layer_scale ? view.model.add(view.name(), "scale", {}, {x.source},
                                               {{"weight", as_row(scale)}})
                              : view.model.scale_and_shift(view.name(), x.source, scale, shift);
    return x;
}

/// The operand whose layout the others take: the largest, and of those the latest.
const Signal& leading(const std::vector<Signal>& operands) {
    return *std::ranges::max_element(operands, {}, [](const Signal& x) {
        return std::pair(element_count(x.shape()), x.source.layer);
    });
}

void check_same_rank(const Signal& a, const Signal& b) {
    if (a.shape().size() != b.shape().size()) {
        reject("its inputs {} and {} differ in their number of axes", to_string(a.shape()),
               to_string(b.shape()));
    }
}

/// Adds an `add` or a `multiply` of all inputs.
Signal combine(const NodeView& view, const std::string& type) {
    const std::vector<Signal> operands = view.all_signals();
    const Signal& lead = leading(operands);
    std::vector<Outlet> sources;
    if (std::ranges::count(operands, lead.arrangement, &Signal::arrangement) ==
        std::ssize(operands)) {
        for (const Signal& x : operands) {
            sources.push_back(view.model.reshape(x.source, lead.source.shape));
        }
        return {view.model.add(view.name(), type, {}, sources), lead.arrangement};
    }
    const std::size_t axis = lead.channel_axis();
    for (const Signal& x : operands) {
        check_same_rank(lead, x);
        const std::int64_t values = element_count(x.sample());
        const bool is_gate = values == x.shape()[axis] && values == lead.shape()[axis] &&
                             values < element_count(lead.sample());
        sources.push_back(
            is_gate ? view.model.reshape(with_channels_at(view.model, x, axis).source, {values})
                    : in_stated_order(view.model, x, axis).source);
    }
    return as_signal(view.model.add(view.name(), type, {}, sources), view.known.batch, axis);
}

}  // namespace

Signal import_arithmetic(const NodeView& view) {
    if (view.node.inputs.size() != 2) {
        reject("it needs two inputs");
    }
    if (!view.is_signal(0) || !view.is_signal(1)) {
        return import_scale_or_shift(view);
    }
    if (view.node.op != "Add" && view.node.op != "Mul") {
        reject("Tidemark subtracts and divides only with a constant");
    }
    return combine(view, view.node.op == "Add" ? "add" : "multiply");
}

Signal import_sum(const NodeView& view) {
    return view.node.inputs.size() == 1 ? view.signal() : combine(view, "add");
}

Signal import_concat(const NodeView& view) {
    if (!view.is_signal(0)) {
        return import_class_tokens(view);
    }
    if (view.node.inputs.size() == 1) {
        return view.signal();
    }
    const std::size_t axis = view.axis(1);
    std::vector<Outlet> sources;
    for (const Signal& x : view.all_signals()) {
        check_same_rank(view.signal(), x);
        sources.push_back(in_stated_order(view.model, x, axis).source);
    }
    return as_signal(view.model.add(view.name(), "concat", {}, sources), view.known.batch, axis);
}

}  // namespace tidemark::interop
