#include "engine/runtime/forward_session.h"

#include "engine/compiler/freeze.h"
#include "engine/model/settings.h"
#include "engine/runtime/residents.h"
#include "engine/selftest/first_use.h"
#include "engine/support/error.h"

namespace tidemark {

Model sized_by_weights(const Recipe& recipe) {
    Model model = recipe.model;
    if (!recipe.weights.empty()) {
        resolve_from_weights(model.graph, open_weights(recipe).types());
    }
    return model;
}

Session open_forward_session(const Recipe& recipe, const Model& model, const DataFacts& data,
                             Mode mode, std::int64_t pieces, const Backend& backend,
                             const std::optional<std::string>& prefix) {
    vouch_for(backend);
    Session session = within(recipe.origin, [&] {
        Plan plan = compile_prediction(model, data, pieces, backend, mode);
        check_budget(model, plan);
        return Session(std::move(plan), backend);
    });
    if (recipe.weights.empty()) {
        seed_residents(session, TrainingSettings(model).seed, prefix.value_or(""));
    } else {
        WeightFile file = open_weights(recipe);
        check_weights(file, session.plan(), prefix);
        load_weights(session, file, prefix.value_or(""));
    }
    return session;
}

}  // namespace tidemark
