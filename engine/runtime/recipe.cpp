#include "engine/runtime/recipe.h"

#include "engine/exchange/safetensors.h"
#include "engine/runtime/residents.h"
#include "engine/support/error.h"

namespace tidemark {

Plan compile_recipe(const Recipe& recipe, const DataFacts* data, const Backend& backend) {
    return within(recipe.origin, [&] {
        Plan plan = compile(recipe.model, data, backend);
        check_budget(recipe.model, plan);
        return plan;
    });
}

Weights load_starting_weights(const Recipe& recipe, const Plan& plan) {
    if (recipe.weights.empty()) {
        return {};
    }
    Weights weights = load_safetensors(recipe.weights);
    if (recipe.keeps_what_fits) {
        std::erase_if(weights, [&](const auto& entry) {
            const auto found = plan.residents.find(entry.first);
            return found == plan.residents.end() ||
                   found->second.value.type != entry.second.type() || !is_finite(entry.second);
        });
    } else {
        within(recipe.weights.string(), [&] { check_weights(weights, plan); });
    }
    return weights;
}

}  // namespace tidemark
