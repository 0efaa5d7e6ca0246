#pragma once

#include <map>
#include <set>

#include "engine/data/source.h"

namespace tidemark {

/// The classes of some data, and which one each value in its targets stands for.
struct Classes {
    /// Empty if the targets are not classes.
    std::vector<std::string> names;
    /// Empty if each value is its class's number.
    std::map<float, float> numbers;
    /// As a Source's.
    Properties settings;
    std::vector<std::string> notes;

    /// -1 for a label that is left out of the loss and the metrics.
    float number_of(float label) const;
};

/// Of a label of Labelling::codes: "255", or "#800000".
std::string colour_or_level_name(float label);

/// As `class_values` and `ignore_labels` list them.
PropertyValue labels_as_setting(const std::vector<float>& labels);

/// The classes that the settings state, or else those of a trained model that is not being
/// fine-tuned. Empty if they are left to the data.
std::vector<std::string> given_classes(const DataSettings& settings);

/// `counts` says how often each value occurs. Where the settings state classes or describe a
/// trained model's, those of the same name keep their numbers. Throws an InputError for a class
/// that is not among them, and for training data with only one.
Classes find_classes(const Source& source, const std::map<float, std::int64_t>& counts,
                     const DataSettings& settings);

}  // namespace tidemark
