#include "engine/infer/inference.h"

#include <algorithm>
#include <map>

#include "engine/data/collate.h"

namespace tidemark {

namespace {

/// Calls `visit(step, the examples before it)` after each step, while its results are there.
template <class Visit>
void run_batches(Session& session, Mode mode, const Dataset& data, const SampleRange& range,
                 const Monitor& monitor, const Visit& visit) {
    const Plan& plan = session.plan();
    const std::int64_t batch = plan.steps.front().batch;
    const std::int64_t first = data.first_example(range.split, range.first);
    const std::int64_t total = range.examples(data);
    Prefetcher examples(
        data, [&](std::int64_t number) { return data.example(range.split, number); }, first,
        first + total, batch);
    std::map<const StepPlan*, InputWriter> writers;
    for (std::int64_t done = 0; done < total; done += batch) {
        monitor.report(done, total);
        const StepPlan& step = *plan.find_step(mode, std::min(batch, total - done));
        writers.try_emplace(&step, step)
            .first->second.write_samples(session, batch_from(examples, first + done, step.batch),
                                         0);
        session.run(step);
        visit(step, done);
    }
    monitor.report(total, total);
}

/// Reads a step's predictions, each with any target, example by example, and hands on those of
/// whole samples, in floats and with their tiles joined.
class SampleAssembler {
public:
    using Sink = std::function<void(std::int64_t index, std::vector<Tensor> results)>;

    SampleAssembler(const Dataset& data, const SampleRange& range, Sink sink)
        : data_(data), split_(range.split), index_(range.first), sink_(std::move(sink)) {}

    void add(const Session& session, const StepPlan& step) {
        std::vector<ValueId> wanted;
        for (const ModelOutput& output : step.signature.outputs) {
            wanted.push_back(output.prediction);
            if (output.target) {
                wanted.push_back(*output.target);
            }
        }
        for (std::int64_t row = 0; row < step.batch; ++row) {
            std::vector<Tensor> results;
            for (const ValueId result : wanted) {
                Tensor stored(sample_of(step.program.values[result].type));
                session.read(step, result, stored, row);
                Tensor& floats = results.emplace_back(TensorType{without_batch(stored.shape())});
                std::ranges::copy(stored.floats(), floats.floats().begin());
                std::ranges::copy(stored.integers(), floats.floats().begin());
            }
            if (const std::optional<Tiling> tiling = data_.tiling(split_, index_)) {
                add_tile(*tiling, results);
            } else {
                sink_(index_++, std::move(results));
            }
        }
    }

private:
    void add_tile(const Tiling& tiling, const std::vector<Tensor>& results) {
        if (const Shape& shape = results.front().shape(); without_batch(shape) != tiling.tile()) {
            reject(
                R"(tiles need a model whose output has its input's size, but this one makes {} of {}; set "fit": "resize")",
                to_string(shape), to_string(data_.input_shape()));
        }
        stitchers_.resize(results.size(), Stitcher(tiling));
        bool is_whole = false;
        for (std::size_t index = 0; index < results.size(); ++index) {
            is_whole = stitchers_[index].add(results[index]);
        }
        if (is_whole) {
            std::vector<Tensor> whole;
            for (Stitcher& stitcher : std::exchange(stitchers_, {})) {
                whole.push_back(std::move(stitcher).finish());
            }
            sink_(index_++, std::move(whole));
        }
    }

    const Dataset& data_;
    Split split_;
    std::int64_t index_;
    Sink sink_;
    /// By result, for the sample in hand.
    std::vector<Stitcher> stitchers_;
};

}  // namespace

Batch batch_from(Prefetcher& examples, std::int64_t first, std::int64_t samples) {
    return {samples, [&examples, first](std::int64_t from, NamedTensors& rows) {
                for (std::int64_t row = 0; row < rows.begin()->second.shape().front(); ++row) {
                    collate(examples.take(first + from + row), row, rows);
                }
            }};
}

void infer(Session& session, const Dataset& data, const SampleRange& range,
           const InferenceSink& sink, const Monitor& monitor) {
    session.plan().steps.front().signature.only_output();
    SampleAssembler assembler(data, range, [&](std::int64_t index, std::vector<Tensor> results) {
        sink({index, std::move(results.front())});
    });
    run_batches(session, Mode::prediction, data, range, monitor,
                [&](const StepPlan& step, std::int64_t) { assembler.add(session, step); });
}

std::vector<Scorer> score(Session& session, const Dataset& data, const SampleRange& range,
                          const Monitor& monitor, const InferenceSink& sink) {
    std::vector<Scorer> scorers;
    for (const ModelOutput& output : session.plan().steps.front().signature.outputs) {
        scorers.emplace_back(output.criterion);
    }
    // Tiles must be joined before they are scored, so their steps have no metrics.
    const bool has_tiles = data.spec().fit == Fit::patches;
    SampleAssembler assembler(data, range, [&](std::int64_t index, std::vector<Tensor> results) {
        if (sink) {
            sink({index, results[0], results[1]});
        }
        for (std::size_t output = 0; has_tiles && output < scorers.size(); ++output) {
            scorers[output].add(index, std::move(results[2 * output]),
                                std::move(results[2 * output + 1]));
        }
    });
    run_batches(session, Mode::evaluation, data, range, monitor,
                [&](const StepPlan& step, std::int64_t before) {
                    if (has_tiles || sink) {
                        assembler.add(session, step);
                    }
                    for (std::size_t output = 0; !has_tiles && output < scorers.size(); ++output) {
                        scorers[output].add(range.first + before, session, step,
                                            step.signature.outputs[output]);
                    }
                });
    return scorers;
}

}  // namespace tidemark
