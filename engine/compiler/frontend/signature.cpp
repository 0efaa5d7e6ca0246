#include "engine/compiler/frontend/signature.h"

#include "engine/ir/ops/sequence.h"
#include "engine/model/data_description.h"

namespace tidemark {

namespace {

template <class Terminal>
const Terminal& only_one(const std::vector<Terminal>& all, std::string_view type) {
    if (all.size() != 1) {
        reject("the model has {} {} blocks, but this takes one", all.size(), type);
    }
    return all.front();
}

}  // namespace

std::vector<ValueId> Signature::fields() const {
    std::vector<ValueId> ids(inputs.size());
    std::ranges::transform(inputs, ids.begin(), &ModelInput::value);
    for (const ModelOutput& output : outputs) {
        if (output.target) {
            ids.push_back(*output.target);
        }
    }
    return ids;
}

const ModelInput& Signature::only_input() const {
    return only_one(inputs, "input");
}

const ModelOutput& Signature::only_output() const {
    return only_one(outputs, "output");
}

std::int64_t vocabulary_of(const Program& program, ValueId input) {
    std::int64_t least = max_vocabulary;
    for (const Instruction& instruction : program.instructions) {
        if (instruction.op.is<ops::Embedding>() && instruction.inputs[0] == input) {
            least = std::min(least, program.shape(instruction.inputs[1]).front());
        }
    }
    return least;
}

}  // namespace tidemark
