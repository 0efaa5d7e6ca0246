#include "engine/infer/postprocessor.h"

#include <algorithm>
#include <cmath>

namespace tidemark {
namespace {

/// At each position of a sample, the number of the first of its highest channels.
Tensor highest_channels(const Tensor& sample) {
    Tensor found(TensorType{without_batch(sample.shape())});
    const std::span values = sample.floats();
    const std::size_t positions = found.floats().size();
    for (std::size_t position = 0; position < positions; ++position) {
        std::size_t best = position;
        for (std::size_t place = position; place < values.size(); place += positions) {
            best = values[place] > values[best] ? place : best;
        }
        const std::size_t channel = best / positions;
        found.floats()[position] = static_cast<float>(channel);
    }
    return found;
}

}  // namespace

Tensor pick_classes(const Tensor& sample, float margin) {
    if (sample.shape().front() > 2) {
        return highest_channels(sample);
    }
    Tensor found(TensorType{without_batch(sample.shape())});
    const std::span values = sample.floats();
    const std::size_t positions = found.floats().size();
    for (std::size_t place = 0; place < positions; ++place) {
        const float odds =
            values.size() == positions ? values[place] : values[positions + place] - values[place];
        found.floats()[place] = odds > margin ? 1 : 0;
    }
    return found;
}

Postprocessor::Postprocessor(const Model& model, const DataDescription& known,
                             std::string_view id) {
    const DataDescription& own = (model.description ? *model.description : known).of(id);
    classes = own.classes.empty() ? known.of(id).classes : own.classes;
    target_normalization = own.target_normalization;
    if (own.target_columns.size() > 1) {
        std::ranges::transform(own.target_columns, std::back_inserter(columns), &Column::name);
    }
    const auto output = std::ranges::find_if(model.graph.nodes, [&](const Node& node) {
        return node.type == "output" && (id.empty() || node.id == id);
    });
    if (output == model.graph.nodes.end()) {
        return;
    }
    const auto states = [&](std::string_view name, const PropertyValue& value) {
        const auto found = output->properties.find(name);
        return found != output->properties.end() && found->second == value;
    };
    if (states("loss", "binary_cross_entropy")) {
        targets = Targets::probabilities;
    } else if (states("loss", "cross_entropy") || states("loss", "dice_cross_entropy")) {
        targets = Targets::classes;
    }
    if (states("probabilities", true)) {
        output_format.link = targets == Targets::classes ? Link::softmax : Link::sigmoid;
    }
    if (const auto stated = output->properties.find("threshold");
        stated != output->properties.end() && stated->second.is<double>()) {
        margin = log_odds(stated->second.number());
    }
    output_format.channels_last = states("channels_last", true);
}

std::vector<double> Postprocessor::values(const Tensor& output) const {
    std::vector<double> found =
        in_users_units(output_format.link == Link::identity ? output : scores(output));
    if (output_format.channels_last) {
        const std::vector<double> by_channel = found;
        const std::size_t channels = output.shape().front();
        for (std::size_t place = 0; place < found.size(); ++place) {
            found[place] =
                by_channel[place % channels * (found.size() / channels) + place / channels];
        }
    }
    return found;
}

std::vector<double> Postprocessor::in_users_units(const Tensor& output) const {
    std::vector<double> found(output.floats().begin(), output.floats().end());
    if (const auto& [mean, deviation] = target_normalization; scales_back()) {
        for (std::size_t place = 0; place < found.size(); ++place) {
            const std::size_t channel = place * mean.size() / found.size();
            found[place] = found[place] * deviation[channel] + mean[channel];
        }
    }
    return found;
}

Tensor Postprocessor::scores(Tensor output) const {
    if (targets == Targets::values) {
        const std::vector<double> exact = in_users_units(output);
        return {output.shape(), {exact.begin(), exact.end()}};
    }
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

bool Postprocessor::picks_one(const Shape& output) const {
    return targets == Targets::classes ||
           (targets == Targets::probabilities && output.front() == 1);
}

Tensor Postprocessor::labels(const Tensor& output) const {
    return picks_one(output.shape()) ? pick_classes(output, margin) : Tensor();
}

float Postprocessor::confidence(const Tensor& output) const {
    const auto label = static_cast<std::size_t>(labels(output).floats().front());
    const Tensor probabilities = scores(output);
    const std::span all = probabilities.floats();
    if (all.size() == 1) {
        return label == 1 || targets == Targets::classes ? all.front() : 1 - all.front();
    }
    return all[label];
}

std::vector<std::string> Postprocessor::names(const Shape& output) const {
    const std::size_t count = std::max<std::int64_t>(output.front(), picks_one(output) ? 2 : 1);
    // Several labels are 0 or 1 each, and those two are not the names of the channels.
    std::vector<std::string> found =
        picks_one(output) || classes.size() == count ? classes : columns;
    while (found.size() < count) {
        found.push_back(std::to_string(found.size()));
    }
    found.resize(count);
    return found;
}

}  // namespace tidemark
