#pragma once

#include <stop_token>

#include "engine/compiler/plan.h"

namespace tidemark {

// Answers that take many plans. Each throws as compile() does.

struct TradeOff {
    Bytes peak_bytes = 0;
    /// As Plan::relative_time.
    double relative_time = 1;
};

/// What budgets can buy, from the plan without one down to the smallest.
std::vector<TradeOff> find_trade_offs(const Model& model, const DataSpec* data,
                                      const Backend& backend, const std::stop_token& stop = {});

/// The largest batch that fits the model's budget in one part, recomputing what it must; 0 if none
/// does. The model must have a budget.
std::int64_t largest_batch(const Model& model, const DataSpec* data, const Backend& backend,
                           const std::stop_token& stop = {});

/// The model with that batch, in one part.
Model with_whole_batch(Model model, std::int64_t batch);

/// A change that brings a model within its budget.
struct Remedy {
    /// "micro-batches of 25".
    std::string change;
    /// "changes the numerics".
    std::string effect;
    Model model;
    Bytes peak_bytes = 0;
};

/// For a model that no plan fits into its budget.
std::vector<Remedy> find_remedies(const Model& model, const DataSpec* data, const Backend& backend,
                                  const std::stop_token& stop = {});

/// "micro-batches of 25: saves 31.0 MiB, changes the numerics".
std::string describe(const Remedy& remedy, Bytes min_peak);

}  // namespace tidemark
