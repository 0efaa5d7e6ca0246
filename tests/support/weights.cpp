#include "tests/support/weights.h"

namespace tidemark::testing {

Weights load_safetensors(const std::filesystem::path& file) {
    WeightFile opened(file);
    Weights weights;
    for (const auto& [name, type] : opened.types()) {
        opened.read(name, 0, (weights[name] = Tensor(type)).floats());
    }
    return weights;
}

}  // namespace tidemark::testing
