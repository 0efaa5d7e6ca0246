#include "engine/runtime/persistent_tensors.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// `fill(first element, rows)` gives the values, chunk by chunk.
template <class Fill>
void write_in_chunks(Session& session, const Value& value, const Fill& fill) {
    const std::int64_t row_size = sample_of(value.type).elements();
    for_each_chunk(value.type, [&](std::int64_t row, Tensor& rows) {
        fill(row * row_size, rows);
        session.write_persistent(value.name, rows, row);
    });
}

void load_persistent(Session& session, const Value& value, WeightFile& file,
                     const std::string& name) {
    write_in_chunks(session, value, [&](std::int64_t first, Tensor& rows) {
        file.read(name, first, rows.floats());
        if (!is_finite(rows) && is_weight(value.role)) {
            reject("{}: '{}' holds NaN or infinity", file.path().string(), name);
        }
    });
}

Weights read_all(const Session& session, const WeightTypes& types) {
    Weights tensors;
    for (const auto& [name, type] : types) {
        session.read_persistent(name, tensors[name] = Tensor(type));
    }
    return tensors;
}

}  // namespace

void initialize_persistent_tensors(Session& session, std::uint64_t seed,
                                   const std::string& prefix) {
    for (const auto& [name, persistent] : session.plan().persistent_tensors) {
        Random random(seed, prefix + name);
        const Initializer initializer = persistent.value.initializer;
        write_in_chunks(session, persistent.value, [&](std::int64_t, Tensor& rows) {
            std::ranges::generate(rows.floats(), [&] { return initializer.draw(random); });
        });
    }
}

std::int64_t load_weights(Session& session, WeightFile& file, const std::string& prefix) {
    std::int64_t loaded = 0;
    for (const auto& [name, persistent] : session.plan().persistent_tensors) {
        const auto given = file.types().find(prefix + name);
        if (!is_weight(persistent.value.role) || given == file.types().end() ||
            given->second != persistent.value.type) {
            continue;
        }
        load_persistent(session, persistent.value, file, given->first);
        ++loaded;
    }
    return loaded;
}

void check_weights(const WeightFile& file, const Plan& plan,
                   const std::optional<std::string>& prefix) {
    const WeightTypes needed = weight_types(plan);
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

void load_persistent_tensors(Session& session, WeightFile& file, WeightTypes others) {
    others.merge(persistent_types(session.plan()));
    if (file.types() != others) {
        reject("{}: is not a checkpoint of this model with these settings", file.path().string());
    }
    for (const auto& [name, persistent] : session.plan().persistent_tensors) {
        load_persistent(session, persistent.value, file, name);
    }
}

Weights read_persistent_tensors(const Session& session) {
    return read_all(session, persistent_types(session.plan()));
}

void write_persistent_tensors(Session& session, const Weights& persistent_tensors) {
    for (const auto& [name, tensor] : persistent_tensors) {
        session.write_persistent(name, tensor);
    }
}

Weights read_weights(const Session& session) {
    return read_all(session, weight_types(session.plan()));
}

WeightTypes persistent_types(const Plan& plan) {
    WeightTypes types;
    for (const auto& [name, persistent] : plan.persistent_tensors) {
        types[name] = persistent.value.type;
    }
    return types;
}

WeightTypes weight_types(const Plan& plan) {
    WeightTypes types;
    for (const auto& [name, persistent] : plan.persistent_tensors) {
        if (is_weight(persistent.value.role)) {
            types[name] = persistent.value.type;
        }
    }
    return types;
}

bool is_finite(const Tensor& tensor) {
    return std::ranges::all_of(tensor.floats(), [](float value) { return std::isfinite(value); });
}

}  // namespace tidemark
