#include "engine/interop/huggingface/published_weights.h"

#include <cmath>

#include "engine/io/images/resize.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// PyTorch's bicubic `interpolate`, with a = -0.75 and no antialiasing, along the middle axis of
/// [outer, length, inner].
Tensor interpolate_bicubic(const Tensor& table, std::int64_t length) {
    const auto weight_at = [](double x) {
        return x <= 1 ? (1.25 * x - 2.25) * x * x + 1 : -0.75 * (((x - 5) * x + 8) * x - 4);
    };
    const std::int64_t from = table.shape()[1];
    const std::int64_t inner = table.shape()[2];
    Tensor result(TensorType{{table.shape()[0], length, inner}});
    for (std::int64_t row = 0; row < table.shape()[0] * length; ++row) {
        const double centre = (static_cast<double>(row % length) + 0.5) *
                                  static_cast<double>(from) / static_cast<double>(length) -
                              0.5;
        const std::int64_t first = std::llround(std::floor(centre)) - 1;
        for (std::int64_t tap = first; tap < first + 4; ++tap) {
            const auto weight =
                static_cast<float>(weight_at(std::abs(centre - static_cast<double>(tap))));
            const std::int64_t source =
                row / length * from + std::clamp<std::int64_t>(tap, 0, from - 1);
            for (std::int64_t index = 0; index < inner; ++index) {
                result.floats()[row * inner + index] +=
                    weight * table.floats()[source * inner + index];
            }
        }
    }
    return result;
}

/// Resamples the patches' rows of [rows, C], as the publisher's library does.
Tensor regridded(const Tensor& table, const PatchGrid& grid, bool is_timm) {
    const std::int64_t channels = table.shape()[1];
    const auto split = table.floats().begin() + grid.leading * channels;
    Tensor patches({grid.published[0], grid.published[1], channels}, {split, table.floats().end()});
    if (is_timm) {
        patches = resize(std::move(patches), {grid.own[0], grid.own[1], channels},
                         Interpolation::bicubic);
    } else {
        patches = interpolate_bicubic(interpolate_bicubic(patches, grid.own[1])
                                          .reshaped({1, grid.published[0], grid.own[1] * channels}),
                                      grid.own[0]);
    }
    std::vector values(table.floats().begin(), split);
    values.insert(values.end(), patches.floats().begin(), patches.floats().end());
    return {{grid.leading + element_count(grid.own), channels}, std::move(values)};
}

Shape before_regridding(const Network& network, const std::string& weight, Shape shape) {
    if (network.grid && network.grid->weight == weight) {
        shape.front() = network.grid->leading + element_count(network.grid->published);
    }
    return shape;
}

}  // namespace

std::string PublishedWeights::stored_name(std::string name) const {
    const auto spelt = [&](const std::string& full) {
        const std::string bare =
            full.starts_with(family_->prefix) ? full.substr(family_->prefix.size()) : full;
        if (tensors_->types().contains(full)) {
            return full;
        }
        return tensors_->types().contains(bare) ? bare : "";
    };
    // The first BERTs have TensorFlow's names.
    if (const std::size_t norm = name.rfind("LayerNorm.");
        spelt(name).empty() && norm != std::string::npos) {
        name =
            name.substr(0, norm) + (name.ends_with("bias") ? "LayerNorm.beta" : "LayerNorm.gamma");
    }
    return spelt(name);
}

const TensorType* PublishedWeights::find(const std::string& name) const {
    if (const TensorType* saved = adapter_ == nullptr ? nullptr : adapter_->find_saved(name)) {
        return saved;
    }
    const std::string stored = stored_name(name);
    return stored.empty() ? nullptr : &tensors_->types().at(stored);
}

Tensor PublishedWeights::read(const std::string& name) {
    return adapter_ != nullptr && adapter_->find_saved(name) != nullptr
               ? adapter_->read_saved(name)
               : tensors_->read(stored_name(name));
}

std::string PublishedWeights::fault_of(const Network& network, const std::string& weight,
                                       const Shape& shape) const {
    const Binding binding = binding_of(network.blocks.bindings(), weight);
    const Shape wanted = binding.published_shape(before_regridding(network, weight, shape));
    const TensorType* found = find(binding.name);
    if (found == nullptr) {
        return fmt::format("its weights lack '{}', of {}", binding.name, to_string(wanted));
    }
    return found->shape == wanted
               ? ""
               : fmt::format("'{}' is {}, but the config makes it {}", binding.name,
                             to_string(found->shape), to_string(wanted));
}

Tensor PublishedWeights::read(const Network& network, const std::string& weight,
                              const Shape& shape) {
    const Binding binding = binding_of(network.blocks.bindings(), weight);
    Tensor published = read(binding.name);
    if (constexpr std::string_view leaf = ".weight";
        adapter_ != nullptr && binding.name.ends_with(leaf)) {
        Binding layer = binding;
        layer.name.resize(layer.name.size() - leaf.size());
        adapter_->merge(*family_, layer, published);
    }
    Tensor own = binding.extract(std::move(published), before_regridding(network, weight, shape));
    if (network.grid && network.grid->weight == weight) {
        return regridded(own, *network.grid, family_->is_timm());
    }
    return own;
}

}  // namespace tidemark::interop
