#include "engine/runtime/weights.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

void initialize(ParameterStore& store, std::uint64_t seed, const std::string& prefix,
                WeightFile* file) {
    for (const auto& [name, tensor] : store.tensors()) {
        if (file != nullptr && is_weight(tensor.value.role) &&
            file->types().contains(prefix + name) &&
            file->types().at(prefix + name) == tensor.value.type) {
            load_tensor(store, name, *file, prefix);
            continue;
        }
        Random random(seed, prefix + name);
        const Initializer initializer = tensor.value.initializer;
        for_each_chunk(tensor.value.type, [&, &own = name](std::int64_t row, Tensor& rows) {
            std::ranges::generate(rows.floats(), [&] { return initializer.draw(random); });
            store.write(own, rows, row);
        });
    }
}

void load_tensor(ParameterStore& store, const std::string& name, WeightFile& file,
                 const std::string& prefix) {
    const Value& value = store.tensors().at(name).value;
    const std::optional<Bytes> offset = file.offset_of_floats(prefix + name);
    const bool stays = offset && store.borrow(name, file.file(), *offset);
    for_each_chunk(value.type, [&](std::int64_t row, Tensor& rows) {
        file.read(prefix + name, row * sample_of(value.type).elements(), rows.floats());
        if (!is_finite(rows) && is_weight(value.role)) {
            reject("{}: '{}' holds NaN or infinity", file.path().string(), prefix + name);
        }
        if (!stays) {
            store.write(name, rows, row);
        }
    });
}

void check_weights(const WeightFile& file, const PersistentTensors& tensors,
                   const std::optional<std::string>& prefix) {
    const WeightTypes needed = types_of(tensors, is_weight);
    std::vector<std::string> faults;
    for (const auto& [own_name, type] : needed) {
        const std::string name = prefix.value_or("") + own_name;
        if (const auto given = file.types().find(name); given == file.types().end()) {
            faults.push_back(fmt::format("lacks '{}', of shape {}", name, to_string(type.shape)));
        } else if (given->second != type) {
            faults.push_back(fmt::format("'{}' is {}, but the model's is {}", name,
                                         to_string(given->second.shape), to_string(type.shape)));
        }
    }
    for (const auto& [name, type] : file.types()) {
        if (!prefix && !needed.contains(name)) {
            faults.push_back(fmt::format("has '{}', which is no weight of the model", name));
        }
    }
    if (!faults.empty()) {
        reject_at(file.path().string(), InputError(joined_at_most(faults, 20, "\n")));
    }
}

Weights read_weights(const ParameterStore& store) {
    Weights weights;
    for (const auto& [name, type] : store.types(is_weight)) {
        store.read(name, weights[name] = Tensor(type));
    }
    return weights;
}

bool is_finite(const Tensor& tensor) {
    return std::ranges::all_of(tensor.floats(), [](float value) { return std::isfinite(value); });
}

}  // namespace tidemark
