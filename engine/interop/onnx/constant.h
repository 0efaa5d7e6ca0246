#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "engine/ir/tensor.h"
#include "engine/support/spool.h"

namespace tidemark::interop {

/// Where a ConstantStore has put some.
struct StoredFloats {
    std::shared_ptr<const Spool> spool;
    std::int64_t first = 0;
    std::int64_t count = 0;
};

/// A tensor that does not depend on the input. Floats of any width are read as float32.
struct Constant {
    using Loaded = std::variant<std::vector<float>, std::vector<std::int64_t>, std::vector<double>>;

    Shape shape;
    std::variant<std::vector<float>, std::vector<std::int64_t>, std::vector<double>, StoredFloats>
        values;

    bool is_integer() const { return values.index() == 1; }
    Loaded loaded() const;
    /// The values, converted if need be.
    std::vector<float> floats() const;
    std::vector<std::int64_t> integers() const;
    Tensor tensor() const { return {shape, floats()}; }

    bool operator==(const Constant& other) const {
        return shape == other.shape && loaded() == other.loaded();
    }
};

/// Keeps the weights of a large model on disk, so that only those in hand take memory. Copies share
/// one store. Errors are a Spool's.
class ConstantStore {
public:
    /// The same constant, with its values put away if they are many floats.
    Constant keep(Constant constant) const;
    Constant keep(const Tensor& tensor) const;

private:
    Constant keep(Shape shape, std::span<const float> values) const;

    std::shared_ptr<Spool> spool_ = std::make_shared<Spool>(16 * mebibyte);
};

}  // namespace tidemark::interop
