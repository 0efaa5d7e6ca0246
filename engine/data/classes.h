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

/// `counts` says how often each value occurs. Where the settings describe a trained model's
/// classes, those of the same name keep their numbers. Throws an InputError for a class that the
/// model lacks.
Classes find_classes(const Source& source, const std::map<float, std::int64_t>& counts,
                     const DataSettings& settings);

}  // namespace tidemark
