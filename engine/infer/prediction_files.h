#pragma once

#include "engine/infer/inference.h"
#include "engine/infer/postprocessor.h"

namespace tidemark {

/// Throws an InputError unless predictions can be written there.
void check_destination(const std::filesystem::path& out);

/// The shape of a sample's output, given an example's.
Shape whole_output(const Dataset& samples, std::int64_t index, const Shape& output);

/// Writes what `produce` hands over for the training split, each file atomically. `output` is a
/// example's shape. By its ending, `out` gets
///   .npy                   the raw outputs, a row for each sample
///   .csv                   names, labels and scores
///   .png, .nii, .nii.gz    the mask of the one sample
///   none                   a mask for each sample, in that folder
/// Throws an InputError, before anything is produced, if the outputs do not suit it.
void write_predictions(const std::filesystem::path& out, const Dataset& samples,
                       const Shape& output, const Postprocessor& postprocessor,
                       const std::function<void(const InferenceSink&)>& produce);

}  // namespace tidemark
