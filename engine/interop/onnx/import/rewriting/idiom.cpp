#include "engine/interop/onnx/import/rewriting/idiom.h"

#include "engine/interop/onnx/import/constants.h"

namespace tidemark::interop {

const Constant* Occurrence::operand(const std::string& name, std::size_t index) const {
    const std::vector<std::string>& inputs = node(name).inputs;
    if (index >= inputs.size() || inputs[index].empty()) {
        return nullptr;
    }
    const Constant* found = matcher.constant(inputs[index]);
    if (found == nullptr) {
        reject("an operand is not a constant");
    }
    return found;
}

float Occurrence::number(const std::string& name) const {
    if (constant(name) == nullptr) {
        reject("an operand is not a constant");
    }
    return number_operand(last, name, constant(name), 0);
}

Pattern the_input() {
    return Pattern::any("x");
}

Pattern squared(const Pattern& a) {
    return Pattern::either({Pattern::node("Pow", {a, Pattern::number(2)}), a * a});
}

Condensed of_input(const Occurrence& found, std::string_view op, Attributes attributes) {
    return OnnxNode{
        .op = std::string(op), .inputs = {found["x"]}, .attributes = std::move(attributes)};
}

}  // namespace tidemark::interop
