#include "engine/runtime/residents.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

Tensor first_values(const Value& value, std::uint64_t seed) {
    Tensor tensor(value.type);
    Random random(seed, value.name);
    std::ranges::generate(tensor.floats(), [&] {
        return random.uniform(value.initializer.low, value.initializer.high);
    });
    return tensor;
}

void initialize_residents(Session& session, std::uint64_t seed, const Weights& given) {
    for (const auto& [name, resident] : session.plan().residents) {
        if (const auto found = given.find(name);
            found != given.end() && found->second.type() == resident.value.type) {
            session.write_resident(name, found->second);
        } else {
            session.write_resident(name, first_values(resident.value, seed));
        }
    }
}

Weights read_weights(const Session& session) {
    Weights weights;
    for (const auto& [name, resident] : session.plan().residents) {
        if (is_weight(resident.value.role)) {
            weights[name] = session.read_resident(name);
        }
    }
    return weights;
}

void check_weights(const Weights& given, const Plan& plan) {
    std::vector<std::string> faults;
    for (const auto& [name, resident] : plan.residents) {
        if (is_weight(resident.value.role) && !given.contains(name)) {
            faults.push_back(
                fmt::format("lacks '{}', of shape {}", name, to_string(resident.value.type.shape)));
        }
    }
    for (const auto& [name, tensor] : given) {
        const auto found = plan.residents.find(name);
        if (found == plan.residents.end() || !is_weight(found->second.value.role)) {
            faults.push_back(fmt::format("has '{}', which is no weight of the model", name));
        } else if (tensor.type() != found->second.value.type) {
            faults.push_back(fmt::format("'{}' is {}, but the model's is {}", name,
                                         to_string(tensor.shape()),
                                         to_string(found->second.value.type.shape)));
        } else if (!is_finite(tensor)) {
            faults.push_back(fmt::format("'{}' holds NaN or infinity", name));
        }
    }
    if (constexpr std::size_t most_listed = 20; faults.size() > most_listed) {
        faults[most_listed - 1] = fmt::format("and {} more", faults.size() - most_listed + 1);
        faults.resize(most_listed);
    }
    if (!faults.empty()) {
        throw InputError(joined(faults, "\n"));
    }
}

bool is_finite(const Tensor& tensor) {
    return std::ranges::all_of(tensor.floats(), [](float value) { return std::isfinite(value); });
}

}  // namespace tidemark
