#include "engine/analysis/cost_rows.h"

#include <algorithm>
#include <iterator>

namespace tidemark {

std::vector<CostRow> cost_rows(const Graph& graph, const Lowering& lowering,
                               const BlockCosts& costs, const std::string& prefix) {
    std::vector<CostRow> rows;
    for (const Node& node : graph.nodes) {
        const auto info = lowering.nodes.find(prefix + node.id);
        if (info == lowering.nodes.end() || !info->second.used) {
            continue;
        }
        const auto cost = costs.find(info->first);
        CostRow& row = rows.emplace_back(CostRow{info->first, &node, &info->second,
                                                 cost == costs.end() ? BlockCost{} : cost->second});
        for (const auto& [key, list] : node.lists) {
            std::ranges::move(cost_rows(list, lowering, costs, list_prefix(row.path, key)),
                              std::back_inserter(row.inner));
        }
    }
    return rows;
}

}  // namespace tidemark
