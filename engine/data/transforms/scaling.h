#pragma once

#include "engine/data/scan.h"

namespace tidemark {

/// What a loss on values compares the outputs with.
enum class ScaledTargets { none, values, input };

/// Settles a description's normalisations and fill values: as stated, as the model's description
/// has them, or as `measure` finds them in the training split. Returns a sentence on each. Throws
/// an InputError if the stated ones do not suit the input.
std::vector<std::string> settle_scaling(DataDescription& description, const DataSettings& settings,
                                        ScaledTargets targets,
                                        const std::function<const SampleMoments&()>& measure);

/// Puts each column's fill value into a row's gaps.
void fill_gaps(Sample& sample, const std::vector<Column>& columns);

/// Whether float32 would blur or overflow a channel before it is standardised, as it does
/// 1,700,000,000 plus a few.
bool needs_doubles(const Normalization& normalization);

}  // namespace tidemark
