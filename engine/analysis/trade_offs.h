#pragma once

#include <stop_token>

#include "engine/compiler/memory/memory_limit.h"

namespace tidemark {

// Both take many plans, and throw as compile() does.

struct TradeOff {
    Bytes peak_bytes = 0;
    /// As Plan::relative_time.
    double relative_time = 1;
};

/// What budgets can buy, from the plan without one down to the smallest.
std::vector<TradeOff> find_trade_offs(const Model& model, const DataSpec* data,
                                      const Backend& backend, const std::stop_token& stop = {});

/// The same for limits, on the host. Each peak is the whole process's.
std::vector<TradeOff> find_trade_offs(const Model& model, const DataSpec* data,
                                      const Backend& backend, const MemoryLimit& limit,
                                      const std::stop_token& stop = {});

}  // namespace tidemark
