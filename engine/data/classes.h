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

    float number_of(float label) const;
};

/// `labels` are the values that occur. Where a trained model has `fixed` classes, those of the same
/// name keep their numbers. Throws an InputError for a class that the model lacks.
Classes find_classes(const Source& source, const std::set<float>& labels,
                     const std::vector<std::string>& fixed);

}  // namespace tidemark
