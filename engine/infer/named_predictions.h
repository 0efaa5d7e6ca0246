#pragma once

#include <filesystem>

#include "engine/infer/inference.h"
#include "engine/infer/postprocessor.h"

namespace tidemark {

struct NamedOutput {
    /// The block's id.
    std::string name;
    /// Of a sample.
    Shape shape;
    Postprocessor postprocessor;
};

/// Writes every output under its name: as the arrays of an .npz, or as columns of a .csv. Throws an
/// InputError, before anything is produced, for any other file.
void write_named_predictions(const std::filesystem::path& out, const Dataset& samples,
                             const std::vector<NamedOutput>& outputs,
                             const std::function<void(const InferenceSink&)>& produce);

}  // namespace tidemark
