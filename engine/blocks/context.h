#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "engine/blocks/criterion.h"
#include "engine/blocks/declarations.h"
#include "engine/ir/program.h"
#include "engine/ir/reversible.h"
#include "engine/model/data_spec.h"
#include "engine/support/error.h"

namespace tidemark {

enum class Link { identity, softmax, sigmoid };

/// What turns the prediction into the answer that arrays and exports give.
struct OutputFormat {
    Link link = Link::identity;
    bool channels_last = false;

    /// Of a sample's answer.
    Shape shape_for(Shape prediction) const {
        std::ranges::rotate(prediction, prediction.begin() + (channels_last ? 1 : 0));
        return prediction;
    }
};

/// What a block may ask and do while it is lowered. The compiler provides it.
class BlockContext {
public:
    virtual ~BlockContext() = default;

    /// The block's properties, already checked against its declaration.
    virtual PropertyView properties() const = 0;
    virtual const std::vector<ValueId>& inputs() const = 0;
    /// With the batch.
    virtual Shape shape(ValueId value) const = 0;
    /// Whether a value is the ids of an input block.
    virtual bool holds_tokens(ValueId value) const = 0;
    virtual std::int64_t batch() const = 0;
    virtual bool is_training() const = 0;
    /// Whether its weights and statistics are to stay as they are.
    virtual bool is_frozen() const = 0;
    /// False where there is no loss to compute.
    virtual bool has_targets() const = 0;
    /// The channels of what enters the block's list, or the model.
    virtual std::int64_t list_channels() const = 0;
    /// Tells this repeat and use of the block from all others.
    virtual const std::string& instance() const = 0;
    /// The data's field for an input block; null if there is no data.
    virtual const TensorType* data_input() const = 0;
    /// The data's field for an output block, and for any other block that of the output it leads
    /// to. Null if there is no data, or it has no targets.
    virtual const TargetSpec* data_target() const = 0;
    /// How many ids the data has for the tokens that the block receives; 0 if that is not known.
    virtual std::int64_t data_vocabulary() const = 0;

    /// Set for a sequence that comes of tokens, and so may be padded (see ir/ops/sequence.h). They
    /// pass on by themselves to any op's output of the same length.
    virtual std::optional<ValueId> positions_of(ValueId value) const = 0;
    virtual void set_positions(ValueId value, ValueId positions) = 0;

    virtual std::vector<ValueId> emit_all(Op op, std::vector<ValueId> inputs) = 0;
    /// A parameter or statistic, named after the block as in PyTorch's `state_dict`.
    virtual ValueId weight(std::string_view name, Role role, Shape shape, Initializer first) = 0;
    /// The table of an embedding that comes earlier in the same list.
    virtual ValueId tied_weight(const std::string& id) = 0;

    /// Lowers one repeat of a nested list, with weights of its own, and returns its result.
    virtual ValueId lower_list(std::string_view list, std::int64_t repeat, ValueId input) = 0;
    /// Runs `lower` on this block's inputs as if it were another block of its list, which must be
    /// of that type: with that block's properties, lists and weights.
    virtual ValueId lower_as(const std::string& id, std::string_view type,
                             ValueId (*lower)(BlockContext&)) = 0;
    /// Records what a lazy property came to, for the frozen file.
    virtual void resolve(std::string_view property, PropertyValue value) = 0;

    /// Of a sample.
    virtual ValueId declare_input(TensorType type) = 0;
    /// Makes the block's input an output of the model. With a criterion it gets a target, and adds
    /// to the loss.
    virtual void declare_output(OutputFormat format, std::optional<Criterion> criterion) = 0;
    /// A dropout's key, which differs from step to step.
    virtual ValueId declare_rng_key() = 0;

    /// Where in the program the next instruction will go.
    virtual std::size_t next_instruction() const = 0;
    virtual void add_unit(ReversibleUnit unit) = 0;
    /// What a reversible unit joined to make this value, if one did.
    virtual std::optional<Halves> halves_of(ValueId joined) const = 0;

    const PropertyValue& operator[](std::string_view name) const { return properties()[name]; }
    ValueId input() const { return inputs().front(); }
    ValueId emit(Op op, std::vector<ValueId> operands) {
        return emit_all(std::move(op), std::move(operands)).front();
    }
};

}  // namespace tidemark
