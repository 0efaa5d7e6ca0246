#pragma once

#include <filesystem>

#include "engine/data/array.h"
#include "engine/model/facts.h"

namespace tidemark {

// What is done to a model's inputs, for training and for prediction alike.

struct ValueRange {
    float least = 0;
    float most = 0;
};

/// The range of the values, 0 included. Refuses values that are not finite, as those of `what`.
ValueRange scan(const Array& array, std::string_view what);

/// Throws an InputError if the samples have too many axes or are not finite.
void check_inputs(const Array& x);

/// One sample's shape, as the input block has it.
Shape input_shape(const Array& x);

/// 0, 1, 2 and so on, for each sample.
std::vector<std::int64_t> all_places(const Array& array);

/// The mean and deviation of each channel, over those samples.
Normalization measure_channels(const Array& x, std::span<const std::int64_t> places);

/// Unsigned 8- and 16-bit integers are pixels, and are scaled to 0..1 first.
void read_input(const Array& x, std::int64_t place, const Normalization& by, std::span<float> to);

}  // namespace tidemark
