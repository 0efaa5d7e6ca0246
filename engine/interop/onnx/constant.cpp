#include "engine/interop/onnx/constant.h"

#include <algorithm>
#include <cmath>

namespace tidemark::interop {

Constant::Loaded Constant::loaded() const {
    return std::visit(
        []<class Values>(const Values& own) -> Loaded {
            if constexpr (std::is_same_v<Values, StoredFloats>) {
                std::vector<float> read(own.count);
                own.spool->read(own.first, std::span(read));
                return read;
            } else {
                return own;
            }
        },
        values);
}

std::vector<float> Constant::floats() const {
    Loaded own = loaded();
    if (auto* found = std::get_if<std::vector<float>>(&own)) {
        return std::move(*found);
    }
    return std::visit([](const auto& all) { return std::vector<float>(all.begin(), all.end()); },
                      own);
}

std::vector<std::int64_t> Constant::integers() const {
    if (is_integer()) {
        return std::get<std::vector<std::int64_t>>(values);
    }
    std::vector<std::int64_t> converted;
    for (const float value : floats()) {
        converted.push_back(std::isnan(value)
                                ? 0
                                : static_cast<std::int64_t>(std::clamp(value, -0x1p62f, 0x1p62f)));
    }
    return converted;
}

Constant ConstantStore::keep(Constant constant) const {
    const auto* values = std::get_if<std::vector<float>>(&constant.values);
    return values != nullptr ? keep(constant.shape, *values) : std::move(constant);
}

Constant ConstantStore::keep(const Tensor& tensor) const {
    return keep(tensor.shape(), tensor.floats());
}

Constant ConstantStore::keep(Shape shape, std::span<const float> values) const {
    if (constexpr std::size_t few = 1024; values.size() <= few) {
        return {std::move(shape), std::vector(values.begin(), values.end())};
    }
    const StoredFloats stored{spool_, spool_->size() / bytes_for<float>(1), std::ssize(values)};
    spool_->append(values);
    return {std::move(shape), stored};
}

}  // namespace tidemark::interop
