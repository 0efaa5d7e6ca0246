#include "engine/interop/huggingface/binding.h"

#include <algorithm>

namespace tidemark::interop {

namespace {

/// Calls `visit(our element's place, the published one's)`.
template <class Visit>
void for_each_place(const Binding& binding, const Shape& own, const Visit& visit) {
    const std::int64_t rows = own.front();
    const std::int64_t columns = element_count(own) / rows;
    const bool is_turned = binding.layout == Binding::Layout::transposed;
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t output = binding.part * rows + row;
        for (std::int64_t column = 0; column < columns; ++column) {
            visit(row * columns + column,
                  is_turned ? column * rows * binding.parts + output : output * columns + column);
        }
    }
}

}  // namespace

Shape Binding::published_shape(Shape own) const {
    if (layout == Layout::row) {
        return with_batch(parts, own);
    }
    own.front() *= parts;
    if (layout == Layout::transposed) {
        std::ranges::reverse(own);
    } else if (layout == Layout::pointwise && own.size() == 2) {
        own.resize(4, 1);
    } else if (layout == Layout::sequence) {
        own.insert(own.begin(), 3 - own.size(), 1);
    }
    return own;
}

Tensor Binding::extract(Tensor published, const Shape& own) const {
    if (parts == 1 && layout != Layout::transposed) {
        return std::move(published).reshaped(own);
    }
    Tensor weight(TensorType{own});
    for_each_place(*this, own, [&](std::int64_t ours, std::int64_t theirs) {
        weight.floats()[ours] = published.floats()[theirs];
    });
    return weight;
}

void Binding::insert(const Tensor& own, Tensor& published) const {
    for_each_place(*this, own.shape(), [&](std::int64_t ours, std::int64_t theirs) {
        published.floats()[theirs] = own.floats()[ours];
    });
}

Binding binding_of(const Bindings& bindings, const std::string& weight) {
    if (const auto single = bindings.find(weight); single != bindings.end()) {
        return single->second;
    }
    const std::size_t leaf = weight.rfind('.');
    Binding binding = bindings.at(weight.substr(0, leaf));
    binding.name += weight.substr(leaf);
    return binding;
}

}  // namespace tidemark::interop
