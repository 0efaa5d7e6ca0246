#pragma once

#include <filesystem>
#include <optional>

#include "engine/infer/postprocessor.h"
#include "engine/ir/tensor.h"
#include "engine/runs/provenance.h"
#include "engine/runtime/run_config.h"

namespace tidemark::interop {

struct InputPort {
    /// The block's id.
    std::string name;
    /// Of one sample.
    TensorType type;
    DataDescription description;

    bool takes_tokens() const { return type.dtype == DType::i32; }
    /// As a table's columns need that float32 would blur.
    bool takes_doubles() const;
};

struct OutputPort {
    std::string name;
    /// How the network's output becomes the answer.
    Postprocessor answer;
};

/// Inputs as `predict` takes them, and what it gives for them, by their blocks' ids.
struct WorkedSample {
    NamedTensors inputs;
    NamedTensors outputs;
};

/// All that any export is made from.
struct Snapshot {
    /// Frozen. The next two are copies of its members.
    Model model;
    Frozen record;
    DataDescription description;
    std::vector<InputPort> inputs;
    std::vector<OutputPort> outputs;
    Weights weights;
    /// What the weights' file is to say of their training.
    Provenance provenance;
    std::optional<WorkedSample> sample;

    bool has_several_ports() const { return inputs.size() + outputs.size() > 2; }
    /// The input that takes a table's columns; null if none does.
    const InputPort* table_input() const;
};

/// What stands in for NaN in each of a table model's inputs.
std::vector<double> fills_of(const std::vector<Column>& columns);

/// `data` may be null. Throws an InputError that names the file at fault.
Snapshot take_snapshot(const RunConfig& config, const DataSpec* data, bool with_sample,
                       const Backend& backend);

}  // namespace tidemark::interop
