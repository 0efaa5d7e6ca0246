#include "engine/infer/baseline.h"

#include <numeric>

#include "engine/data/feeding/collate.h"
#include "engine/support/statistics.h"

namespace tidemark {

Baseline find_baseline(const Dataset& data, Split scored, MetricKind kind, const Shape& output,
                       const Monitor& monitor) {
    constexpr std::int64_t max_files = 200;
    Baseline found{.from = data.size(Split::training) > 0 ? Split::training : scored};
    const std::int64_t channels = output.front();
    if (const std::vector<std::int64_t>& counts = data.class_counts(found.from);
        kind == MetricKind::classes && !counts.empty()) {
        const double all = std::accumulate(counts.begin(), counts.end(), 0.0);
        for (const std::int64_t count : counts) {
            found.means.push_back(static_cast<float>(static_cast<double>(count) / all));
        }
        found.means.resize(std::max<std::int64_t>(channels, 2));
        return found;
    }
    const std::int64_t examples = data.first_example(found.from, data.size(found.from));
    const std::int64_t count = data.is_in_memory() ? examples : std::min(examples, max_files);
    std::vector<FiniteMean> means(channels);
    const std::string field = data.settings().target_name();
    NamedTensors row{{field, Tensor(TensorType{with_batch(1, output)})}};
    for (std::int64_t taken = 0; taken < count; ++taken) {
        monitor.check();
        collate(data.example(found.from, taken * examples / count), 0, row);
        const std::span values = row.at(field).floats();
        const std::size_t positions = values.size() / channels;
        for (std::int64_t channel = 0; channel < channels; ++channel) {
            for (const float value : values.subspan(channel * positions, positions)) {
                means[channel].add(value, kind == MetricKind::values || value >= 0 ? 1 : 0);
            }
        }
    }
    for (const FiniteMean& mean : means) {
        found.means.push_back(static_cast<float>(mean.value()));
    }
    if (kind == MetricKind::classes && channels == 1) {
        found.means.insert(found.means.begin(), 1 - found.means.front());
    }
    return found;
}

}  // namespace tidemark
