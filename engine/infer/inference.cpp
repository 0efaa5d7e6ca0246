#include "engine/infer/inference.h"

#include <algorithm>
#include <map>

#include "engine/runtime/loss_accumulator.h"

namespace tidemark {

namespace {

/// One sample's part of a result, in floats.
Tensor read_row(const Session& session, const StepPlan& step, ValueId result, std::int64_t row) {
    Tensor stored(sample_of(step.program.values[result].type));
    session.read(step, result, stored, row);
    Tensor sample(TensorType{without_batch(stored.shape())});
    std::ranges::copy(stored.floats(), sample.floats().begin());
    std::ranges::copy(stored.integers(), sample.floats().begin());
    return sample;
}

/// Takes examples in order, and hands on whole samples.
class Assembler {
public:
    Assembler(const Dataset& data, const SampleRange& range, std::function<void(Inference)> sink)
        : data_(data), split_(range.split), index_(range.first), sink_(std::move(sink)) {}

    void add(Tensor output, Tensor target) {
        const std::optional<Tiling> tiling = data_.tiling(split_, index_);
        if (!tiling) {
            sink_({index_++, std::move(output), std::move(target)});
            return;
        }
        if (const Shape& shape = output.shape(); without_batch(shape) != tiling->tile()) {
            reject(
                R"(tiles need a model whose output has its input's size, but this one makes {} of {}; set "fit": "resize")",
                to_string(shape), to_string(data_.spec().input));
        }
        if (stitchers_.empty()) {
            stitchers_.assign(target.floats().empty() ? 1 : 2, Stitcher(*tiling));
        }
        const bool has_target = stitchers_.size() > 1;
        if (has_target) {
            stitchers_.back().add(target);
        }
        if (stitchers_.front().add(output)) {
            Inference whole{index_++, std::move(stitchers_.front()).finish()};
            if (has_target) {
                whole.target = std::move(stitchers_.back()).finish();
            }
            stitchers_.clear();
            sink_(std::move(whole));
        }
    }

private:
    const Dataset& data_;
    Split split_;
    std::int64_t index_;
    std::function<void(Inference)> sink_;
    /// Of the sample in hand: for its output, and for any target.
    std::vector<Stitcher> stitchers_;
};

}  // namespace

Batch batch_from(Prefetcher& examples, std::int64_t first, std::int64_t samples) {
    return {samples, [&examples, first](std::int64_t from, Tensor& input, Tensor& target) {
                for (std::int64_t row = 0; row < input.shape().front(); ++row) {
                    place_in_batch(examples.take(first + from + row), row, input, target);
                }
            }};
}

double infer(Session& session, const Dataset& data, const SampleRange& range,
             const InferenceSink& sink, const Monitor& monitor) {
    const Plan& plan = session.plan();
    const Mode mode =
        plan.steps.front().mode == Mode::prediction ? Mode::prediction : Mode::evaluation;
    const std::int64_t batch = plan.steps.front().batch;
    const std::int64_t first = data.first_example(range.split, range.first);
    const std::int64_t total = range.examples(data);
    Prefetcher examples(
        data, [&](std::int64_t place) { return data.example(range.split, place); }, first,
        first + total, batch);
    const StepPlan& full = plan.steps.front();
    LossAccumulator accumulator(full.signature.criterion);
    Assembler assembler(data, range, [&](Inference sample) {
        if (mode == Mode::evaluation) {
            accumulator.add(sample.output, sample.target);
            sample.deviations = data.spec().description.target_normalization.deviation;
            sample.is_one_hot =
                sample_of(full.program.values[full.signature.target].type).elements() >
                element_count(data.spec().target);
        }
        sink(sample);
    });
    std::map<std::int64_t, InputWriter> writers;
    for (std::int64_t done = 0; done < total; done += batch) {
        monitor.report(done, total);
        const StepPlan& step = *plan.find_step(mode, std::min(batch, total - done));
        writers.try_emplace(step.batch, step)
            .first->second.write_samples(session, batch_from(examples, first + done, step.batch),
                                         0);
        session.run(step);
        for (std::int64_t row = 0; row < step.batch; ++row) {
            Tensor output = read_row(session, step, step.signature.prediction, row);
            assembler.add(std::move(output),
                          mode == Mode::evaluation
                              ? read_row(session, step, step.signature.target, row)
                              : Tensor());
        }
    }
    monitor.report(total, total);
    return accumulator.loss();
}

}  // namespace tidemark
