#pragma once

#include <filesystem>
#include <optional>

#include "engine/infer/postprocessor.h"
#include "engine/ir/tensor.h"
#include "engine/runs/provenance.h"
#include "engine/runtime/run_config.h"

namespace tidemark::interop {

/// Inputs as `predict` takes them, and what it gives for them.
struct WorkedSample {
    Tensor input;
    Tensor output;
};

/// All that any export is made from.
struct Snapshot {
    /// Frozen. The next two are copies of its members.
    Model model;
    Frozen record;
    DataDescription description;
    /// Of one sample.
    Shape input;
    Weights weights;
    /// What the weights' file is to say of their training.
    Provenance provenance;
    /// How the network's output becomes the answer.
    Postprocessor answer;
    std::optional<WorkedSample> sample;

    /// Whether an export takes float64, as a table's columns need that float32 would blur.
    bool takes_doubles() const;
};

/// What stands in for NaN in each of a table model's inputs.
std::vector<double> fills_of(const std::vector<Column>& columns);

/// `data` may be null. Throws an InputError that names the file at fault.
Snapshot take_snapshot(const RunConfig& config, const DataSpec* data, bool with_sample,
                       const Backend& backend);

}  // namespace tidemark::interop
