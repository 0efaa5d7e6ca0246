#include "tests/support/weights.h"

#include <algorithm>

#include "engine/runtime/residents.h"

namespace tidemark::testing {

Weights load_safetensors(const std::filesystem::path& file) {
    WeightFile opened(file);
    Weights weights;
    for (const auto& [name, type] : opened.types()) {
        opened.read(name, 0, (weights[name] = Tensor(type)).floats());
    }
    return weights;
}

void save_safetensors(const std::filesystem::path& file, const Weights& weights) {
    tidemark::save_safetensors(
        file, types_of(weights), [&](const std::string& name, std::int64_t row, Tensor& rows) {
            const std::size_t count = rows.floats().size();
            std::ranges::copy(
                weights.at(name).floats().subspan(count / rows.shape().front() * row, count),
                rows.floats().begin());
        });
}

Weights read_weights(const Session& session) {
    Weights weights;
    for (const auto& [name, type] : weight_types(session.plan())) {
        session.read_resident(name, weights[name] = Tensor(type));
    }
    return weights;
}

WeightTypes types_of(const Weights& weights) {
    WeightTypes types;
    for (const auto& [name, tensor] : weights) {
        types[name] = tensor.type();
    }
    return types;
}

}  // namespace tidemark::testing
