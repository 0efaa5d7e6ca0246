#include "engine/runtime/recipe.h"

#include "engine/compiler/advice.h"
#include "engine/support/error.h"

namespace tidemark {

WeightFile open_weights(const Recipe& recipe) {
    WeightFile file(recipe.weights);
    file.rename(recipe.renames);
    return file;
}

Plan compile_recipe(const Recipe& recipe, const DataFacts* data, const Backend& backend) {
    Plan plan = within(recipe.origin, [&] {
        return compile(recipe.model, data, backend, Reuse::planned, recipe.stop);
    });
    try {
        check_budget(recipe.model, plan);
    } catch (const InputError& error) {
        std::string offers;
        for (const Remedy& remedy : find_remedies(recipe.model, data, backend, recipe.stop)) {
            offers += "\n  " + describe(remedy, plan.peak_bytes);
        }
        reject(
            "{}: {}; {}{}", recipe.origin, error.what(),
            offers.empty() ? "no smaller batch fits either" : "these changes would fit:", offers);
    }
    return plan;
}

}  // namespace tidemark
