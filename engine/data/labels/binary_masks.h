#pragma once

#include "engine/data/scan.h"

namespace tidemark {

/// Throws an InputError if masks that are meant to have two classes spell them in several ways, and
/// the settings do not say how to read them. `labels` counts the positions of each in all splits.
void check_binary_masks(const Source& source, const BySplit<SplitScan>& scans,
                        const std::map<float, std::int64_t>& labels, const DataSettings& settings);

}  // namespace tidemark
