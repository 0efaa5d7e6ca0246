#include "engine/analysis/weight_match.h"

#include <fmt/core.h>

#include "engine/support/text.h"

namespace tidemark {

WeightMatch match_weights(const WeightTypes& needed, const WeightTypes& given) {
    const auto block_of = [](const std::string& name) { return name.substr(0, name.rfind('.')); };
    WeightMatch match;
    for (const auto& [name, type] : needed) {
        const auto found = given.find(name);
        (found != given.end() && found->second == type ? match.loaded : match.seeded)
            .insert(block_of(name));
    }
    for (const auto& [name, type] : given) {
        if (!needed.contains(name)) {
            match.unused.insert(match.loaded.contains(block_of(name)) ? name : block_of(name));
        }
    }
    return match;
}

WeightTypes weights_of(const Lowering& lowering) {
    WeightTypes types;
    for (const BlockInfo& block : lowering.blocks) {
        for (const auto& [name, shape] : block.weights) {
            types[name] = {shape};
        }
    }
    return types;
}

std::vector<std::string> describe(const WeightMatch& match) {
    const auto listed = [](const std::set<std::string>& blocks) {
        std::vector<std::string> names;
        std::ranges::transform(blocks, std::back_inserter(names), in_quotes);
        return joined_at_most(names, 20, ", ");
    };
    std::vector<std::string> notices;
    if (!match.seeded.empty()) {
        notices.push_back(
            fmt::format("Seeded, as the file has no weights that fit: {}.", listed(match.seeded)));
    }
    if (!match.unused.empty()) {
        notices.push_back(
            fmt::format("In the file, but not in the model: {}.", listed(match.unused)));
    }
    return notices;
}

}  // namespace tidemark
