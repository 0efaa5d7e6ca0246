#include "engine/interop/onnx/import/node_view.h"

#include <algorithm>
#include <charconv>

#include "engine/interop/onnx/import/constants.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// "/layer1/layer1.0/conv1/Conv" gives "layer1.0.conv1", and "node_relu_3" gives "relu_3".
std::string scope_of(std::string_view name) {
    if (name.starts_with("node_")) {
        name.remove_prefix(std::string_view("node_").size());
    }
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
    return scopes.empty() ? std::string(name) : joined(scopes, ".");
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

std::vector<float> NodeView::by_channel(std::size_t index, const Signal& x) const {
    Shape shape(x.shape.size() + 1, 1);
    shape[1] = x.shape.front();
    try {
        return broadcast(constant(index), shape).floats();
    } catch (const InputError&) {
        reject("its constant of {} is neither one number nor one for each channel of {}",
               to_string(constant(index).shape), to_string(x.shape));
    }
}

std::string NodeView::name() const {
    constexpr std::string_view suffix = ".weight";
    // A weight may be shared by nodes that merely have equal values, so a scope counts for more.
    if (node.name.find('/') == std::string::npos && node.inputs.size() > 1 &&
        node.inputs[1].ends_with(suffix)) {
        return node.inputs[1].substr(0, node.inputs[1].size() - suffix.size());
    }
    return scope_of(node.name);
}

Signal NodeView::add(const std::string& type, Properties properties, Weights weights) const {
    return model.add(name(), type, std::move(properties), {signal()}, std::move(weights));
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

}  // namespace tidemark::interop
