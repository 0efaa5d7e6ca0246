#include "engine/runtime/inputs.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/compiler/passes/updates.h"
#include "engine/support/random.h"

namespace tidemark {

InputWriter::InputWriter(const StepPlan& step) : step_(&step) {
    if (step.batch == 0) {
        return;
    }
    const TensorType& input = step.program.values[step.signature.input].type;
    if (step.mode == Mode::prediction) {
        input_ = Tensor(chunk_of(input));
        return;
    }
    const TensorType& target = step.program.values[step.signature.target].type;
    input_ = Tensor(chunk_beside(input, target));
    target_ = Tensor(chunk_beside(target, input));
}

void InputWriter::write_samples(Session& session, const Batch& batch, std::int64_t first) {
    const StepPlan& step = *step_;
    for (std::int64_t row = 0; row < step.batch; row += input_.shape().front()) {
        batch.read(first + row, input_, target_);
        session.write(step, step.signature.input, input_, row);
        if (step.mode != Mode::prediction) {
            session.write(step, step.signature.target, target_, row);
        }
    }
}

void InputWriter::write(Session& session, const Batch& batch, std::int64_t first,
                        const TrainingSettings& settings, std::int64_t number,
                        std::optional<double> learning_rate, double scale) {
    const StepPlan& step = *step_;
    const Signature& signature = step.signature;
    write_samples(session, batch, first);
    if (signature.rates) {
        Tensor rates(step.program.values[*signature.rates].type);
        set_rates(rates, learning_rate.value_or(settings.learning_rate), number,
                  {.carries = first > 0, .scale = scale});
        session.write(step, *signature.rates, rates);
    }
    if (signature.rng_key) {
        Tensor key(step.program.values[*signature.rng_key].type);
        // All the parts of a batch share the key of its first, and say where in it they begin.
        Random random(settings.seed, fmt::format("noise {} 0", number));
        for (std::int32_t& word : key.integers()) {
            word = static_cast<std::int32_t>(random.next());
        }
        key.integers().back() = static_cast<std::int32_t>(first);
        session.write(step, *signature.rng_key, key);
    }
}

TensorType chunk_beside(TensorType type, const TensorType& other) {
    type.shape.front() = std::min(chunk_of(type).shape.front(), chunk_of(other).shape.front());
    return type;
}

}  // namespace tidemark
