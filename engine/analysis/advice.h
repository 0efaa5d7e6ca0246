#pragma once

#include <stop_token>

#include "engine/compiler/memory/memory_limit.h"

namespace tidemark {

// Answers that take many plans. Each throws as compile() does.

/// The largest batch that fits the model's budget in one part, recomputing what it must; 0 if none
/// does. The model must have a budget.
std::int64_t largest_batch(const Model& model, const DataSpec* data, const Backend& backend,
                           const std::stop_token& stop = {});

/// The model with that batch, in one part.
Model with_whole_batch(Model model, std::int64_t batch);

/// A change that brings a model within its budget and its limit.
struct Remedy {
    /// "micro-batches of 25".
    std::string change;
    /// "changes the numerics".
    std::string effect;
    /// The same as KEY=VALUE, where settings can say it.
    std::vector<std::string> settings;
    Model model;
    Bytes peak_bytes = 0;
    Bytes process_peak_bytes = 0;
    /// By the static estimate: the time for the same data, over that of the model as it was with
    /// all the memory that it could use.
    double relative_time = 1;
};

/// For a model that no plan fits: one of each kind that does, the cheapest first.
std::vector<Remedy> find_remedies(const Model& model, const DataSpec* data, const Backend& backend,
                                  const MemoryLimit& limit, const std::stop_token& stop = {});

/// "micro-batches of 25: 1.08x the time, 31.0 MiB of tensors, 85.2 MiB in all; changes no result".
std::string describe(const Remedy& remedy);

}  // namespace tidemark
