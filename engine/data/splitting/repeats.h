#pragma once

#include "engine/data/scan.h"
#include "engine/data/splitting/sample_set.h"

namespace tidemark {

/// With fewer different inputs than this, any two sets of samples are much alike.
constexpr std::int64_t few_inputs = 30;

/// How many samples have the input of an earlier one.
std::int64_t count_repeats(const SplitScan& found);

/// For each sample an id that tells it from those with the same input and target, by a running
/// number. Which of them gets which does not matter, as they are alike.
SampleIds number_repeats(const SplitScan& found);

/// Whether the inputs can take so few values that a sample would have an equal among the others by
/// chance, as with a table of a few categories. To hold all of those out together would hide a part
/// of the problem from training.
bool repeat_by_chance(const SplitScan& found, const ReadSample& read);

}  // namespace tidemark
