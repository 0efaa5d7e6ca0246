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

/// A model's weights. Those of a large one stay on disk, and are read one at a time.
class ExportedWeights {
public:
    ExportedWeights() = default;
    explicit ExportedWeights(std::shared_ptr<const ParameterStore> store)
        : store_(std::move(store)), types_(store_->types(is_weight)) {}

    const WeightTypes& types() const { return types_; }
    bool contains(std::string_view name) const { return types_.contains(name); }
    Tensor read(const std::string& name) const;
    RowSource rows() const;

private:
    std::shared_ptr<const ParameterStore> store_;
    WeightTypes types_;
};

/// All that any export is made from. It must not outlive its back end.
struct Snapshot {
    /// Frozen. The next two are copies of its members.
    Model model;
    Frozen record;
    DataDescription description;
    std::vector<InputPort> inputs;
    std::vector<OutputPort> outputs;
    ExportedWeights weights;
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
