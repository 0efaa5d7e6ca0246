#pragma once

#include "engine/model/settings.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// The samples of one step, wherever they are.
struct Batch {
    std::int64_t samples = 0;
    /// Fills each tensor from the field of its name, with as many samples as it has rows, from the
    /// one at `first` on.
    std::function<void(std::int64_t first, NamedTensors& rows)> read;
    /// Of the fields that are not shaped as the plan's first step has them.
    SampleShapes shapes;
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
    std::vector<ValueId> fields_;
    std::int64_t chunk_rows_;
    NamedTensors chunks_;
};

}  // namespace tidemark
