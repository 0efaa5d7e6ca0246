#include "engine/compiler/kernel_choices.h"

#include "engine/backends/accelerator.h"
#include "engine/model/settings.h"

namespace tidemark {

std::vector<std::shared_ptr<const Backend>> kernel_choices(const Model& model,
                                                           const Backend& backend) {
    const Accelerator* accelerator = as_accelerator(backend);
    if (accelerator == nullptr) {
        return {std::shared_ptr<const Backend>(&backend, [](const Backend*) {})};
    }
    const PropertyView settings = gpu_section().view(model);
    const auto pinned = [&](std::string_view name) {
        return settings[name] == "heuristic" ? std::string() : settings[name].text();
    };
    KernelPolicy policy{.tf32 = settings["tf32"].flag(),
                        .deterministic = settings["deterministic"].flag(),
                        .forward_algorithm = pinned("forward_algorithm"),
                        .data_algorithm = pinned("data_algorithm"),
                        .filter_algorithm = pinned("filter_algorithm")};
    std::vector<std::shared_ptr<const Backend>> choices;
    for (const auto& [name, limit] : {std::pair{"any", WorkspaceLimit::any},
                                      {"modest", WorkspaceLimit::modest},
                                      {"least", WorkspaceLimit::min}}) {
        if (!choices.empty() || settings["workspace"] == name) {
            policy.workspace = limit;
            choices.push_back(accelerator->following(policy));
        }
    }
    return choices;
}

}  // namespace tidemark
