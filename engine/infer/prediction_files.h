#pragma once

#include "engine/compiler/memory/memory_limit.h"
#include "engine/infer/inference.h"
#include "engine/infer/postprocessor.h"

namespace tidemark {

/// Throws an InputError unless predictions can be written there.
void check_destination(const std::filesystem::path& out);

/// The shape of a sample's output, given an example's.
Shape whole_output(const Dataset& samples, Split split, std::int64_t index, const Shape& output);

/// Where the truth goes that belongs to an array or a mask: "a.npy" has "a.truth.npy".
std::filesystem::path truth_beside(const std::filesystem::path& file);

/// What predictions are of, and where they go. By its ending, `out` gets
///   .npy                   the raw outputs, a row for each sample
///   .csv                   names, labels and scores
///   .png, .nii, .nii.gz    the mask of the one sample
///   none                   a mask for each sample, in that folder
struct PredictionFiles {
    std::filesystem::path out;
    const Dataset& samples;
    Split split;
    /// An example's shape.
    Shape output;
    const Postprocessor& postprocessor;
    /// In more columns of a .csv, and else in files beside the others.
    bool adds_truth = false;
};

/// What it takes to write that split's predictions there.
OutputCopies copies_to_write(const std::filesystem::path& out, const Dataset& samples, Split split);

/// Writes what `produce` hands over, each file atomically. Throws an InputError, before anything is
/// produced, if the outputs do not suit the destination.
void write_predictions(const PredictionFiles& to,
                       const std::function<void(const InferenceSink&)>& produce);

}  // namespace tidemark
