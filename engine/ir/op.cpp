#include "engine/ir/op.h"

#include <stdexcept>

#include <fmt/core.h>

#include "engine/support/text.h"

namespace tidemark {

Op::Op(std::unique_ptr<const Interface> self) : self_(std::move(self)) {}

Types Op::infer(const Types& inputs) const {
    try {
        return self_->infer(inputs);
    } catch (const std::logic_error& error) {
        const auto describe = [](const TensorType& type) { return to_string(type.shape); };
        throw std::logic_error(
            fmt::format("{}({}): {}", name(), joined(inputs, ", ", describe), error.what()));
    }
}

std::partial_ordering Op::operator<=>(const Op& other) const {
    const std::strong_ordering by_name = name() <=> other.name();
    return std::is_eq(by_name) ? self_->compare(other) : by_name;
}

void Op::fail(std::string_view name, std::string_view fault) {
    throw std::logic_error(fmt::format("{} {}", name, fault));
}

}  // namespace tidemark
