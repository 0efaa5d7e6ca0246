#pragma once

#include "engine/train/trainer.h"

namespace tidemark {

/// Noise for the input, and random classes or values for the target.
Batch random_batch(const Plan& plan, std::uint64_t seed, const SampleShapes& shapes = {});

/// Trains on one random batch, made once, and writes nothing. `data` only resolves lazy values.
RunSummary run_benchmark(const RunConfig& config, const DataSpec* data, std::int64_t steps,
                         const Backend& backend, RunObserver& observer);

}  // namespace tidemark
