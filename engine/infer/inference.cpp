#include "engine/infer/inference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "engine/data/collate.h"

namespace tidemark {

namespace {

/// Calls `visit(step, the examples before it)` after each step, while its results are there.
template <class Visit>
void run_batches(Session& session, Mode mode, const Dataset& data, const SampleRange& range,
                 const Monitor& monitor, bool reads_predictions, const Visit& visit) {
    const Plan& plan = session.plan();
    // Predictions for each token must all have the full length.
    const StepPlan& full = plan.steps.front();
    const bool takes_buckets =
        !data.spec().buckets.empty() &&
        (!reads_predictions ||
         full.program.shape(full.signature.outputs.front().prediction).size() == 2);
    const std::int64_t batch = plan.steps.front().batch;
    const std::int64_t first = data.first_example(range.split, range.first);
    const std::int64_t total = range.examples(data);
    Prefetcher examples(
        data, [&](std::int64_t number) { return data.example(range.split, number); }, first,
        first + total, batch);
    std::map<const StepPlan*, InputWriter> writers;
    for (std::int64_t done = 0; done < total; done += batch) {
        monitor.report(done, total);
        const std::int64_t count = std::min(batch, total - done);
        std::int64_t longest = 0;
        for (std::int64_t index = first + done; takes_buckets && index < first + done + count;
             ++index) {
            longest = std::max(longest, data.length(range.split, index));
        }
        const StepPlan& step =
            *plan.find_step(mode, count, takes_buckets ? plan.shapes_for(longest) : SampleShapes());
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
    SampleAssembler assembler(data, range, [&](std::int64_t index, std::vector<Tensor> results) {
        Inference sample{index, std::move(results.front())};
        std::move(results.begin() + 1, results.end(), std::back_inserter(sample.others));
        sink(sample);
    });
    run_batches(session, Mode::prediction, data, range, monitor, true,
                [&](const StepPlan& step, std::int64_t) { assembler.add(session, step); });
}

std::vector<Scorer> score(Session& session, const Dataset& data, const SampleRange& range,
                          const Monitor& monitor, const InferenceSink& sink) {
    std::vector<Scorer> scorers;
    for (const ModelOutput& output : session.plan().steps.front().signature.outputs) {
        scorers.emplace_back(output.criterion, output.name);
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
    run_batches(session, Mode::evaluation, data, range, monitor, has_tiles || sink,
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

Metrics metrics_of(const std::vector<Scorer>& scorers, const Dataset& data) {
    Metrics all;
    for (const Scorer& scorer : scorers) {
        Metrics own = scorer.metrics();
        if (scorer.criterion().metrics == MetricKind::likelihood) {
            const auto levels =
                static_cast<double>(std::max<std::int64_t>(data.spec().description.levels, 1));
            own.others["bits_per_dim"] = own.loss / std::numbers::ln2 + std::log2(levels);
        } else if (data.targets_next() && all.outputs.empty()) {
            own.others["perplexity"] = std::exp(own.loss);
        }
        all.loss += scorer.criterion().weight * own.loss;
        all.samples = std::max(all.samples, own.samples);
        for (const auto figure : {&Metrics::accuracy, &Metrics::dice, &Metrics::mae}) {
            all.*figure = all.*figure ? all.*figure : own.*figure;
        }
        all.others.insert(own.others.begin(), own.others.end());
        all.outputs.push_back(std::move(own));
    }
    all.dice_by_class = all.outputs.front().dice_by_class;
    all.outputs.resize(scorers.size() > 1 ? scorers.size() : 0);
    return all;
}

}  // namespace tidemark
