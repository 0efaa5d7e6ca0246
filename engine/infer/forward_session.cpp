#include "engine/infer/forward_session.h"

#include "engine/backends/selftest/first_use.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/model/settings.h"
#include "engine/support/error.h"

namespace tidemark {

Model sized_by_weights(const RunConfig& config) {
    Model model = config.model;
    if (!config.weights.empty()) {
        resolve_from_weights(model.graph, open_weights(config).types());
    }
    return model;
}

Session open_forward_session(const RunConfig& config, const Model& model, const DataSpec& data,
                             Mode mode, std::int64_t examples, const Backend& backend,
                             const std::optional<std::string>& prefix, bool keeps_predictions) {
    validate_device(backend);
    Session session = within(config.origin, [&] {
        Plan plan = compile_prediction(model, data, examples, backend, mode, keeps_predictions);
        check_budget(model, plan);
        return Session(std::move(plan), backend);
    });
    load_start(session.parameters(), config, prefix);
    return session;
}

}  // namespace tidemark
