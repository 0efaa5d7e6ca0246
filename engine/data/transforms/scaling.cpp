#include "engine/data/transforms/scaling.h"

#include <cmath>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Whether weights that were trained under one would see about the values that they know.
bool is_similar(const Normalization& known, const Normalization& measured) {
    if (known.mean.size() != measured.mean.size()) {
        return false;
    }
    std::size_t far = 0;
    for (std::size_t channel = 0; channel < known.mean.size(); ++channel) {
        const double ratio = measured.deviation[channel] / known.deviation[channel];
        const double shift =
            std::abs(measured.mean[channel] - known.mean[channel]) / known.deviation[channel];
        far += ratio > 10 || ratio < 0.05 || shift > 10 ? 1 : 0;
    }
    return 2 * far < known.mean.size();
}

Normalization stated_for(std::size_t channels, Normalization stated) {
    for (std::vector<double>* values : {&stated.mean, &stated.deviation}) {
        if (values->size() != 1 && values->size() != channels) {
            reject("'mean' and 'std' each need one number, or one for each of the input's {}",
                   counted(static_cast<std::int64_t>(channels), "channel"));
        }
        values->resize(channels, values->front());
    }
    return stated;
}

/// An activation that gives no negative numbers cannot reach targets below their mean.
Normalization for_head(Normalization targets, Head::Range range) {
    for (std::size_t channel = 0; range == Head::Range::positive && channel < targets.mean.size();
         ++channel) {
        targets.deviation[channel] = std::hypot(targets.mean[channel], targets.deviation[channel]);
        targets.mean[channel] = 0;
    }
    return range == Head::Range::bounded ? Normalization{} : targets;
}

std::string figures_of(const Normalization& normalization) {
    const auto list = [](const std::vector<double>& values) {
        return joined(values, ", ", [](double value) { return fmt::format("{:.6g}", value); });
    };
    return normalization.mean.size() > 4
               ? "a mean and a deviation for each"
               : fmt::format("mean {} and std {}", list(normalization.mean),
                             list(normalization.deviation));
}

void measure_fills(std::vector<Column>& columns, const std::vector<Moments>& channels) {
    std::size_t channel = 0;
    for (Column& column : columns) {
        column.fill = column.categories.empty() ? channels.at(channel).mean : 0;
        channel += std::max<std::size_t>(column.categories.size(), 1);
    }
}

std::vector<std::string> describe_scaling(const DataDescription& description,
                                          const DataDescription& known, bool is_stated) {
    std::vector<std::string> notes;
    const auto origin = [](const Normalization& chosen, const Normalization& own) {
        return chosen == own ? "as the weights were trained" : "measured on the training split";
    };
    if (const Normalization& inputs = description.normalization; !inputs.mean.empty()) {
        notes.push_back(fmt::format("Inputs are normalised by {}, {}.", figures_of(inputs),
                                    is_stated ? "as stated" : origin(inputs, known.normalization)));
    }
    if (const Normalization& by = description.target_normalization; !by.mean.empty()) {
        notes.push_back(
            fmt::format("Targets are standardised by {}, {}; results are in their own units.",
                        figures_of(by), origin(by, known.target_normalization)));
    }
    return notes;
}

}  // namespace

std::vector<std::string> settle_scaling(DataDescription& description, const DataSettings& settings,
                                        ScaledTargets targets,
                                        const std::function<const SampleMoments&()>& measure) {
    const DataDescription known = settings.description.value_or(DataDescription{});
    const bool is_fixed = settings.description && !settings.is_fine_tuning;
    const auto known_or = [](const Normalization& own, const Normalization& measured) {
        return is_similar(own, measured) ? own : measured;
    };
    const bool is_stated = settings.normalize && settings.normalization != Normalization{};
    if (is_stated) {
        description.normalization = stated_for(description.input.front(), settings.normalization);
    } else if (is_fixed && (!settings.may_rescale || known.normalization.mean.empty())) {
        description.normalization = known.normalization;
    } else if (is_fixed || settings.normalize) {
        description.normalization = known_or(known.normalization, standardizing(measure().input));
    }
    const bool scales_targets =
        is_fixed ? !known.target_normalization.mean.empty() : settings.normalize_targets;
    if (is_fixed && (!settings.may_rescale || !scales_targets)) {
        description.target_normalization = known.target_normalization;
    } else if (scales_targets && targets == ScaledTargets::input) {
        description.target_normalization = description.normalization;
    } else if (scales_targets && targets == ScaledTargets::values) {
        description.target_normalization =
            known_or(known.target_normalization,
                     for_head(standardizing(measure().target), settings.head.range));
    }
    if (!description.columns.empty() && description.columns != known.columns && !is_fixed) {
        measure_fills(description.columns, measure().input);
    }
    return describe_scaling(description, known, is_stated);
}

bool needs_doubles(const Normalization& normalization) {
    return !std::ranges::equal(
        normalization.mean, normalization.deviation, [](double mean, double deviation) {
            return std::abs(mean) < 2000 * deviation && std::abs(mean) + deviation < 1e36;
        });
}

void fill_gaps(Sample& sample, const std::vector<Column>& columns) {
    std::size_t channel = 0;
    for (const Column& column : columns) {
        if (std::isnan(sample.exact_input.at(channel))) {
            sample.exact_input[channel] = column.fill;
            sample.input.floats()[channel] = static_cast<float>(column.fill);
        }
        channel += std::max<std::size_t>(column.categories.size(), 1);
    }
}

}  // namespace tidemark
