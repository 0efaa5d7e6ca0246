#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark {

/// Values in host memory, contiguous in PyTorch's order, and zero at first.
class Tensor {
public:
    Tensor() = default;
    explicit Tensor(TensorType type);
    Tensor(Shape shape, std::vector<float> values);

    const TensorType& type() const { return type_; }
    const Shape& shape() const { return type_.shape; }

    /// Whichever of these does not match the tensor's type is empty.
    std::span<float> floats() { return floats_; }
    std::span<const float> floats() const { return floats_; }
    std::span<std::int32_t> integers() { return integers_; }
    std::span<const std::int32_t> integers() const { return integers_; }

    std::span<std::byte> bytes();
    std::span<const std::byte> bytes() const;

    bool operator==(const Tensor&) const = default;

private:
    TensorType type_;
    std::vector<float> floats_;
    std::vector<std::int32_t> integers_;
};

/// Tensors by their `state_dict` names.
using Weights = std::map<std::string, Tensor, std::less<>>;

}  // namespace tidemark
