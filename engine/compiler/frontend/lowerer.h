#pragma once

#include <set>

#include "engine/blocks/block.h"
#include "engine/compiler/frontend/lower.h"

namespace tidemark::detail {

// The inside of lower(): the walk over a model's lists, and the context that it gives each block.

/// Thrown out of a block whose nested list has a mistake that is already reported.
struct AlreadyReported {};

/// Which list is being lowered, and on whose behalf.
struct Scope {
    const Graph* graph = nullptr;
    /// What its nodes' paths begin with: "stage."
    std::string path;
    /// What its weights' names begin with: "stage.3."
    std::string weights;
    /// As `weights`, unless the list is borrowed.
    std::string instance;
    /// The path of the block that runs this list in its owner's place, if one does.
    std::string borrower;
    /// Empty at the top of the model.
    std::optional<ValueId> input;
    Storage storage = Storage::shared;
    bool frozen = false;
    double rate_factor = 1;
    bool used = true;
    /// False for a borrowed list that is also lowered for its owner.
    bool records_info = true;
};

class Lowerer {
public:
    Lowerer(const DataSpec* data, Mode mode, std::int64_t batch)
        : data_(data), mode_(mode), batch_(batch) {}

    Lowering run(const Model& model) &&;

private:
    friend class Context;

    void check_declarations(const Graph& graph, const std::string& prefix);
    std::vector<std::string> find_terminals(const Graph& graph, std::string_view type);
    /// Returns the value of the first result.
    std::optional<ValueId> lower_graph(const Scope& scope, const std::vector<std::string>& results);
    std::optional<ValueId> lower_node(const Node& node, const Scope& scope,
                                      const std::vector<ValueId>& inputs);
    void record(const std::string& path, NodeInfo info);
    void report(Severity severity, const std::string& path, std::string message);
    void count_block();

    const DataSpec* data_;
    Mode mode_;
    std::int64_t batch_;
    /// Whether the step trains on mixtures of samples.
    bool mixes_ = false;
    Lowering done_;
    /// The ids of those that lead to an output.
    std::vector<std::string> input_blocks_;
    std::vector<std::string> output_blocks_;
    /// For each output that takes a target, the ids of the blocks that lead to it.
    std::map<std::string, std::set<std::string, std::less<>>> before_targets_;
    /// Of the latest input block.
    std::int64_t input_channels_ = 0;
    /// Paths of nodes.
    std::set<std::string> malformed_;
    std::set<std::string> warned_;
    /// Instances that run only where another block borrows them, and that none has yet.
    std::set<std::string> lent_;
    /// By name, so that every use of a weight reads one value.
    std::map<std::string, ValueId> weights_;
    /// By the value that joins them.
    std::map<ValueId, Halves> halves_;
    std::int64_t block_count_ = 0;
    std::int64_t parameter_count_ = 0;
};

class Context final : public BlockContext {
public:
    Context(Lowerer& lowerer, const Node& node, Scope scope, const std::vector<ValueId>& inputs);

    PropertyView properties() const override { return {block_.properties, node_.properties}; }
    const std::vector<ValueId>& inputs() const override { return inputs_; }
    Shape shape(ValueId value) const override { return program().shape(value); }
    bool holds_tokens(ValueId value) const override {
        return program().values[value].type.dtype == DType::i32;
    }
    std::int64_t batch() const override { return lowerer_.batch_; }
    bool is_training() const override { return lowerer_.mode_ == Mode::training; }
    bool is_frozen() const override;
    bool has_targets() const override { return lowerer_.mode_ != Mode::prediction; }
    std::int64_t list_channels() const override;
    const std::string& instance() const override { return origin_.instance; }
    const TensorType* data_input() const override;
    const TargetSpec* data_target() const override;
    std::int64_t data_vocabulary() const override;
    std::optional<ValueId> positions_of(ValueId value) const override;
    void set_positions(ValueId value, ValueId positions) override;

    std::vector<ValueId> emit_all(Op op, std::vector<ValueId> operands) override;
    ValueId weight(std::string_view name, Role role, Shape sizes, Initializer first) override;
    ValueId tied_weight(const std::string& id) override;
    ValueId lower_list(std::string_view list, std::int64_t repeat, ValueId x) override;
    ValueId lower_as(const std::string& id, std::string_view type,
                     ValueId (*lower)(BlockContext&)) override;
    void resolve(std::string_view property, PropertyValue value) override;

    ValueId declare_input(TensorType type) override;
    void declare_output(OutputFormat format, std::optional<Criterion> criterion) override;
    ValueId declare_rng_key() override;

    std::size_t next_instruction() const override { return program().instructions.size(); }
    void add_unit(ReversibleUnit unit) override;
    std::optional<Halves> halves_of(ValueId joined) const override;

    BlockInfo info(ValueId output) const;
    const Properties& resolved() const { return resolved_; }
    Storage storage() const { return origin_.storage; }

private:
    /// Its own `lr_factor`, times those of the blocks that it is inside.
    double rate_factor() const;
    Program& program() const { return lowerer_.done_.program; }
    Signature& signature() const { return lowerer_.done_.signature; }
    /// The name of the field that this input or output block takes.
    std::string field() const;
    /// The output's own loss, and its sums.
    LossValues emit_criterion(ModelOutput& output);
    LossValues emit_flow(ModelOutput& output);

    Lowerer& lowerer_;
    const Node& node_;
    const Block& block_;
    Scope scope_;
    const std::vector<ValueId>& inputs_;
    Origin origin_;
    std::map<std::string, Shape> weights_;
    Properties resolved_;
};

/// What `buffers` says, if it is stated.
std::optional<Storage> stated_storage(const Properties& properties);

}  // namespace tidemark::detail
