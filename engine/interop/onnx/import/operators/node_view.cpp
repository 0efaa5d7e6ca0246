#include "engine/interop/onnx/import/operators/node_view.h"

#include <algorithm>
#include <charconv>

#include "engine/interop/onnx/import/constants.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// "/layer1/layer1.0/conv1/Conv" gives "layer1.0/conv1".
std::string scope_of(std::string_view name) {
    std::vector<std::string_view> scopes;
    for (std::size_t end = name.find('/'); end != std::string_view::npos; end = name.find('/')) {
        const std::string_view scope = name.substr(0, end);
        if (!scopes.empty() && scope.starts_with(std::string(scopes.back()) + ".")) {
            scopes.pop_back();
        }
        if (!scope.empty()) {
            scopes.push_back(scope);
        }
        name.remove_prefix(end + 1);
    }
    return joined(scopes, "/");
}

/// Such as "node_relu_3" or "Conv_12", which exporters make up.
bool is_serial_name(const OnnxNode& node) {
    const std::string_view name = node.name;
    const std::size_t digits = name.find_last_not_of("0123456789_") + 1;
    return name.starts_with("node_") || digits == 0 ||
           (name.front() >= 'A' && name.front() <= 'Z' && name.substr(digits).starts_with('_'));
}

}  // namespace

bool NodeView::is_signal(std::size_t index) const {
    return index < node.inputs.size() && known.signals.contains(node.inputs[index]);
}

const Signal& NodeView::signal(std::size_t index) const {
    if (!is_signal(index)) {
        reject("its input number {} must depend on the model's input", index + 1);
    }
    return known.signals.at(node.inputs[index]);
}

std::vector<Signal> NodeView::all_signals() const {
    std::vector<Signal> signals;
    signals.reserve(node.inputs.size());
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
        signals.push_back(signal(index));
    }
    return signals;
}

const Constant& NodeView::constant(std::size_t index) const {
    if (index >= node.inputs.size() || !known.constants.contains(node.inputs[index])) {
        reject("its input number {} must be a constant", index + 1);
    }
    return known.constants.at(node.inputs[index]);
}

const Constant* NodeView::optional_constant(std::size_t index) const {
    return index >= node.inputs.size() || node.inputs[index].empty() ? nullptr : &constant(index);
}

Tensor NodeView::weight(std::size_t index) const {
    return {constant(index).shape, constant(index).floats()};
}

std::vector<float> NodeView::along_axis(std::size_t index, const Shape& shape,
                                        std::size_t axis) const {
    const Constant& values = constant(index);
    Shape line(shape.size(), 1);
    line[axis] = shape[axis];
    if (common_shape(values.shape, line) != line) {
        reject("its constant of {} is neither one number nor one for each of {} channels",
               to_string(values.shape), shape[axis]);
    }
    return broadcast(values, line).floats();
}

std::size_t NodeView::axis(std::int64_t fallback) const {
    return place_of_axis(node.integer("axis", fallback), signal().shape().size());
}

std::string NodeView::name() const {
    // A weight may be shared by nodes that merely have equal values, so a scope counts for more.
    if (node.name.find('/') != std::string::npos) {
        return scope_of(node.name);
    }
    for (const std::string& input : node.inputs) {
        if (!known.constants.contains(input)) {
            continue;
        }
        if (input.ends_with(".weight") || input.ends_with(".bias")) {
            return input.substr(0, input.rfind('.'));
        }
        // tf2onnx, for a convolution into which it has folded a batch norm.
        if (input.ends_with("/merged_input:0")) {
            return scope_of(std::string_view(input).substr(0, input.rfind('/')));
        }
    }
    return is_serial_name(node) ? "" : node.name;
}

Signal NodeView::add(const std::string& type, Properties properties, Weights weights) const {
    const Outlet x = in_stated_order(model, signal()).source;
    return as_signal(model.add(name(), type, std::move(properties), {x}, std::move(weights)),
                     known.batch);
}

Signal NodeView::add_along(std::size_t axis, const std::string& type, Properties properties,
                           Weights weights) const {
    const Signal x = with_channels_at(model, signal(), axis);
    return {model.add(name(), type, std::move(properties), {x.source}, std::move(weights)),
            x.arrangement};
}

PropertyValue rounded(double number) {
    const std::string text = fmt::format("{:.6g}", number);
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

PropertyValue compact(const PropertyValue::List& by_axis) {
    const bool are_same = !by_axis.empty() && by_axis.front().is<std::int64_t>() &&
                          std::ranges::count(by_axis, by_axis.front()) == std::ssize(by_axis);
    return are_same ? by_axis.front() : PropertyValue(by_axis);
}

PropertyValue compact(const Shape& by_axis) {
    return compact(PropertyValue(by_axis).list());
}

PropertyValue padding_of(const Window& window) {
    PropertyValue::List by_axis;
    for (const WindowAxis& axis : window) {
        by_axis.push_back(axis.pad_before == axis.pad_after
                              ? PropertyValue(axis.pad_before)
                              : PropertyValue(Shape{axis.pad_before, axis.pad_after}));
    }
    return compact(by_axis);
}

}  // namespace tidemark::interop
