#include "engine/train/mixup.h"

#include <cmath>
#include <set>

#include <fmt/core.h>

#include "engine/support/random.h"

namespace tidemark {

// Jöhnk's method, in logarithms, as a small alpha's powers underflow.
double mixup_share(double alpha, std::uint64_t seed, std::int64_t step) {
    Random random(seed, fmt::format("mixup {}", step));
    const auto log_power = [&] {
        return std::log(static_cast<double>((random.next() >> 11U) + 1) * 0x1p-53) / alpha;
    };
    while (true) {
        const double own = log_power();
        if (const double other = log_power(); std::exp(own) + std::exp(other) <= 1) {
            return 1 / (1 + std::exp(other - own));
        }
    }
}

Batch mixed(const Batch& batch, double share, const StepPlan& step) {
    std::set<std::string> probabilities;
    for (const ModelOutput& output : step.signature.outputs) {
        if (output.target && output.criterion.targets != Targets::values) {
            probabilities.insert(step.program.values[*output.target].name);
        }
    }
    // Rows are mostly read in order, so the last one of each read is kept for the next.
    const auto read = [&batch, probabilities, own = static_cast<float>(share),
                       before = NamedTensors(),
                       next = std::int64_t{-1}](std::int64_t first, NamedTensors& rows) mutable {
        if (first != next) {
            for (const auto& [name, tensor] : rows) {
                before[name] = Tensor(sample_of(tensor.type()));
            }
            batch.read((first + batch.samples - 1) % batch.samples, before);
        }
        batch.read(first, rows);
        for (auto& [name, tensor] : rows) {
            const std::span former = before.at(name).floats();
            const bool has_gaps = probabilities.contains(name);
            for (std::size_t start = 0; start < tensor.floats().size(); start += former.size()) {
                for (std::size_t place = 0; place < former.size(); ++place) {
                    float& value = tensor.floats()[start + place];
                    const float other = std::exchange(former[place], value);
                    value = has_gaps && std::min(value, other) < 0
                                ? -1
                                : own * value + (1 - own) * other;
                }
            }
            next = first + tensor.shape().front();
        }
    };
    return {batch.samples, read, batch.shapes};
}

}  // namespace tidemark
