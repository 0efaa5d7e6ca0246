#pragma once

#include "engine/data/prefetcher.h"
#include "engine/runtime/inputs.h"

namespace tidemark {

/// The examples from `first` on, as a batch. It refers to the prefetcher.
Batch batch_from(Prefetcher& examples, std::int64_t first, std::int64_t samples);

/// What a model made of one whole sample, with any tiles joined.
struct Inference {
    std::int64_t index = 0;
    /// What the output block received.
    Tensor output;
    /// As the loss takes it, but in floats. It has no elements in a plan that only predicts.
    Tensor target;
    /// How the data came by that target: what it was standardised by, and whether it is a class
    /// that was spread over the channels.
    std::span<const double> deviations;
    bool is_one_hot = false;
};

using InferenceSink = std::function<void(const Inference&)>;

/// The samples of a split from `first` up to `end`.
struct SampleRange {
    SampleRange(const Dataset& data, Split of) : split(of), end(data.size(of)) {}
    SampleRange(Split of, std::int64_t index) : split(of), first(index), end(index + 1) {}

    std::int64_t examples(const Dataset& data) const {
        return data.first_example(split, end) - data.first_example(split, first);
    }

    Split split;
    std::int64_t first = 0;
    std::int64_t end;
};

/// Runs the session's forward steps, which must be planned for that many examples, and hands the
/// samples over in order. Returns the loss of them all together, with tiles joined and in the
/// user's units, or 0 for a plan that only predicts. The monitor counts examples.
double infer(Session& session, const Dataset& data, const SampleRange& range,
             const InferenceSink& sink, const Monitor& monitor = {});

}  // namespace tidemark
