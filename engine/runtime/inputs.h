#pragma once

#include "engine/model/settings.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// The samples of one step, wherever they are.
struct Batch {
    std::int64_t samples = 0;
    /// Fills as many rows as the tensors have, from the sample at `first` on. The target has no
    /// shape if the step takes none.
    std::function<void(std::int64_t first, Tensor& input, Tensor& target)> read;
};

/// Writes all that one of a plan's steps reads from the host. Samples pass through a small chunk of
/// host memory, which it keeps.
class InputWriter {
public:
    explicit InputWriter(const StepPlan& step);

    /// As many as the step takes, from the sample at `first` on.
    void write_samples(Session& session, const Batch& batch, std::int64_t first);
    /// The same, with the rates and the noise of the run's step `number`, from 1. The learning rate
    /// is the settings' unless one is given. An update step scales its gradients by `scale`.
    void write(Session& session, const Batch& batch, std::int64_t first,
               const TrainingSettings& settings, std::int64_t number,
               std::optional<double> learning_rate = {}, double scale = 1);

private:
    const StepPlan* step_;
    Tensor input_;
    Tensor target_;
};

/// A type with its batch changed to that of the smaller chunk of it and of `other`.
TensorType chunk_beside(TensorType type, const TensorType& other);

}  // namespace tidemark
