#pragma once

#include "engine/blocks/criterion.h"
#include "engine/data/dataset.h"

namespace tidemark {

/// The best answer that ignores the input.
struct Baseline {
    /// For each class, its share; or for each channel, the mean of the targets as the loss sees
    /// them.
    std::vector<float> means;
    /// The training split, unless the data has none.
    Split from = Split::training;
};

/// `output` is the shape of an example's. Of targets in files it reads an even selection of 200.
Baseline find_baseline(const Dataset& data, Split scored, MetricKind kind, const Shape& output,
                       const Monitor& monitor);

}  // namespace tidemark
