#pragma once

#include <filesystem>
#include <optional>

#include "engine/data/splitting/sample_ledger.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/model/model.h"
#include "engine/model/renames.h"

namespace tidemark {

/// What a set of weights was trained on. A run writes it into their file, so that it goes wherever
/// they do.
struct Provenance {
    std::optional<DataDescription> description;
    SampleLedger ledger;
    /// False for the seed's weights, as a run has them before its first step.
    bool is_trained = true;
    /// Of the published model that they began as, in JSON that its export reads; else empty.
    std::string pretrained;
};

/// As a weight file's metadata. A ledger of over a million ids is left to the run's folder.
Metadata format_provenance(const Provenance& provenance);

/// From the file, and from the run folder that it may lie in. Other tools' weights have neither a
/// description nor a ledger. Throws an InputError that names the file.
Provenance read_provenance(const std::filesystem::path& weights);

/// The folder of the run that wrote these weights, if they are still there; else empty.
std::filesystem::path run_of(const std::filesystem::path& weights);

/// How the model's blocks were renamed or grouped since a run wrote these weights. Empty for
/// weights that are in no run.
Renames renames_since(const std::filesystem::path& weights, const Model& model);

/// Empty for a run that has none, as one of format version 1 or an imported one.
SampleLedger read_ledger(const std::filesystem::path& run);

}  // namespace tidemark
