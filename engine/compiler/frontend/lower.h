#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/compiler/frontend/signature.h"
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
    /// Of each value that may be padded.
    std::map<ValueId, ValueId> positions;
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
