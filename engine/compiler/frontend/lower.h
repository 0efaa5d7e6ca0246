#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/blocks/context.h"
#include "engine/ir/program.h"
#include "engine/model/diagnostic.h"
#include "engine/model/model.h"

namespace tidemark {

enum class Mode {
    training,
    /// The optimizer alone, after training steps on micro-batches.
    update,
    evaluation,
    prediction
};

/// A sample of what a reversible block dropped, and the same sample of what it rebuilt.
struct ReconstructionProbe {
    std::string block;
    ValueId dropped = 0;
    ValueId rebuilt = 0;
};

struct ParameterGradient {
    ValueId parameter;
    ValueId gradient;
};

/// The values through which the host and a program meet.
struct Signature {
    ValueId input = 0;
    /// What the output block receives.
    ValueId prediction = 0;
    OutputFormat output_format;
    /// These two mean nothing in a program that only predicts.
    ValueId target = 0;
    Criterion criterion;
    /// Only a training step gives it.
    ValueId loss = 0;
    /// Those of the loss's mean, and then of any Dice score. A step keeps them only if its loss is
    /// not the one to report.
    std::vector<ValueId> sums;
    /// For a micro-batch: the inputs that its gradient reads in their place.
    std::vector<ValueId> batch_sums;
    /// Set in a program that updates weights.
    std::optional<ValueId> rates;
    /// Set in a program that draws random numbers.
    std::optional<ValueId> rng_key;
    std::vector<ReconstructionProbe> probes;

    // These live only for a while, so a hook must catch them.

    /// Each block's, in its first repeat, by path. Fusion may leave one unwritten.
    std::map<std::string, ValueId, std::less<>> outputs;
    std::vector<ParameterGradient> gradients;
};

/// What lowering learnt about one node of the model, taking all its repeats together.
struct NodeInfo {
    /// These two are of the first repeat.
    std::vector<Shape> inputs;
    Shape output;
    /// Those of the blocks inside it too.
    std::int64_t parameters = 0;
    /// What its lazy properties came to.
    Properties resolved;
    /// Whether it leads to the output, or lends its weights to a block that does.
    bool used = true;
    Storage storage = Storage::shared;
};

struct Lowering {
    /// The forward pass. It and `signature` are whole only if there are no errors.
    Program program;
    Signature signature;
    std::vector<ReversibleUnit> units;
    Diagnostics diagnostics;
    /// By path, such as "stage.conv1". A node is absent if a mistake lies in it or before it.
    std::map<std::string, NodeInfo, std::less<>> nodes;
    /// What the first repeat of each nested list receives, by the list's prefix, such as "stage.".
    std::map<std::string, Shape, std::less<>> list_inputs;
    /// The used blocks, in the order in which they run.
    std::vector<BlockInfo> blocks;
    std::int64_t parameters = 0;
};

/// Infers every shape and emits the forward pass. It goes on past a mistake wherever it can, and
/// marks each one on the first block that it breaks. `data` may be null.
Lowering lower(const Model& model, const DataSpec* data, Mode mode, std::int64_t batch);

}  // namespace tidemark
