#include "engine/runtime/interpretation.h"

#include <algorithm>
#include <cmath>

namespace tidemark {

Interpretation::Interpretation(const Model& model, std::vector<std::string> known)
    : classes(std::move(known)) {
    if (model.description && !model.description->classes.empty()) {
        classes = model.description->classes;
    }
    for (const Node& node : model.graph.nodes) {
        const auto loss = node.properties.find("loss");
        if (loss != node.properties.end() && loss->second != "mse" && loss->second != "l1") {
            targets =
                loss->second == "binary_cross_entropy" ? Targets::probabilities : Targets::classes;
        }
    }
}

Tensor Interpretation::scores(Tensor output) const {
    const std::span values = output.floats();
    if (targets == Targets::probabilities) {
        std::ranges::transform(values, values.begin(),
                               [](float logit) { return 1 / (1 + std::exp(-logit)); });
    }
    const std::size_t positions = values.size() / output.shape().front();
    for (std::size_t position = 0; targets == Targets::classes && position < positions;
         ++position) {
        const auto for_each_class = [&](const auto& visit) {
            for (std::size_t place = position; place < values.size(); place += positions) {
                visit(values[place]);
            }
        };
        float largest = values[position];
        float sum = 0;
        for_each_class([&](float logit) { largest = std::max(largest, logit); });
        for_each_class([&](float& value) { sum += value = std::exp(value - largest); });
        for_each_class([&](float& value) { value /= sum; });
    }
    return output;
}

bool Interpretation::picks_one(const Shape& output) const {
    return targets == Targets::classes ||
           (targets == Targets::probabilities && output.front() == 1);
}

Tensor Interpretation::labels(const Tensor& output) const {
    if (!picks_one(output.shape())) {
        return {};
    }
    Tensor found(TensorType{without_batch(output.shape())});
    const std::span logits = output.floats();
    const std::size_t positions = found.floats().size();
    for (std::size_t position = 0; position < positions; ++position) {
        std::size_t best = position;
        for (std::size_t place = position; place < logits.size(); place += positions) {
            best = logits[place] > logits[best] ? place : best;
        }
        const std::size_t label = targets == Targets::classes
                                      ? best / positions
                                      : static_cast<std::size_t>(logits[position] > 0);
        found.floats()[position] = static_cast<float>(label);
    }
    return found;
}

float Interpretation::confidence(const Tensor& output) const {
    const float highest = std::ranges::max(scores(output).floats());
    return targets == Targets::classes ? highest : std::max(highest, 1 - highest);
}

std::vector<std::string> Interpretation::names(const Shape& output) const {
    const std::size_t count = std::max<std::int64_t>(output.front(), picks_one(output) ? 2 : 1);
    // Several labels are 0 or 1 each, and those two are not the names of the channels.
    std::vector<std::string> found =
        picks_one(output) || classes.size() == count ? classes : std::vector<std::string>{};
    while (found.size() < count) {
        found.push_back(std::to_string(found.size()));
    }
    found.resize(count);
    return found;
}

}  // namespace tidemark
