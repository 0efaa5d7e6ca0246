#pragma once

#include "engine/analysis/memory_timeline.h"

namespace tidemark {

/// A block as the tables of costs list it. It points into the graph and the lowering.
struct CostRow {
    std::string path;
    const Node* node = nullptr;
    const NodeInfo* info = nullptr;
    BlockCost cost;
    /// Those of its nested lists.
    std::vector<CostRow> inner;
};

/// Of the blocks that are in use, in the lists' order.
std::vector<CostRow> cost_rows(const Graph& graph, const Lowering& lowering,
                               const BlockCosts& costs, const std::string& prefix = {});

}  // namespace tidemark
