#include "engine/data/hold_out.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include <fmt/format.h>

#include "engine/support/random.h"

namespace tidemark {

// Takes evenly spaced samples from a shuffled list that is sorted by class.
std::vector<std::int64_t> hold_out(Source& source, double share, std::uint64_t seed) {
    const Samples all = source.splits[Split::training];
    std::vector<std::int64_t> order(all.count);
    std::iota(order.begin(), order.end(), 0);
    std::vector<float> labels(all.count);
    if (all.label) {
        std::ranges::transform(order, labels.begin(), all.label);
    }
    Random(seed, "split").shuffle(std::span(order));
    std::ranges::stable_sort(order, {}, [&](std::int64_t index) { return labels[index]; });

    const std::int64_t held =
        std::min<std::int64_t>(std::llround(share * static_cast<double>(all.count)), all.count - 1);
    BySplit<std::vector<std::int64_t>> indices;
    std::int64_t owed = all.count / 2;
    for (const std::int64_t index : order) {
        owed += held;
        indices[owed >= all.count ? Split::validation : Split::training].push_back(index);
        owed %= all.count;
    }
    for (const Split split : {Split::training, Split::validation}) {
        std::ranges::sort(indices[split]);
        source.splits[split] = subset(all, indices[split]);
    }
    if (held > 0) {
        source.notes.push_back(
            fmt::format("The data brings no split, so {:.3g}% is held out for validation{}.",
                        100 * share, all.label ? ", from each class alike" : ""));
    }
    return indices[Split::training];
}

Samples subset(const Samples& samples, std::vector<std::int64_t> indices) {
    const auto kept = std::make_shared<const std::vector<std::int64_t>>(std::move(indices));
    const auto renumbered = [&]<class Function>(const Function& function) -> Function {
        if (!function) {
            return nullptr;
        }
        return [kept, function](std::int64_t index, const auto&... rest) {
            return function(kept->at(index), rest...);
        };
    };
    return {std::ssize(*kept), renumbered(samples.read), renumbered(samples.name),
            renumbered(samples.label), renumbered(samples.file)};
}

}  // namespace tidemark
