#include "app/verbs/export.h"

#include "app/verbs/interruption.h"
#include "app/verbs/loading.h"
#include "app/verbs/terminal.h"
#include "engine/support/json.h"

namespace tidemark::verbs {

void export_to(const Options& options, const ExportFlags& flags) {
    const auto backend = open_device(options.device);
    OpenedModel opened = open_with_overrides(options);
    ExportJob job{.format = flags.format,
                  .out = options.out,
                  .with_sample = flags.sample,
                  .with_data = flags.with_data,
                  .allows_untrained = options.allow_untrained || !options.weights.empty()};
    // What the weights were trained under holds, whatever their data has become since.
    if (!opened.model.description || (opened.model.frozen && !options.data.empty())) {
        job.data = find_data_facts(opened, options);
        if (job.data && opened.model.description && !opened.weights.empty()) {
            job.data->description = *opened.model.description;
        }
    } else if (!opened.model.frozen) {
        size_by_weights(opened);
    }
    if (flags.format == ExportFormat::frozen || options.allow_untrained) {
        announce_weights(opened, options);
    } else {
        require_trained(opened, options, job.data ? &*job.data : nullptr);
    }
    job.recipe = recipe_of(opened);

    Exported exported;
    run_interruptibly([&](const std::stop_token& stop) {
        exported = export_model(job, *backend, {stop, counter("writing").progress});
    });
    for (const std::string& notice : exported.notices) {
        tell("tidemark: " + notice);
    }
    const std::vector<std::string> files(exported.files.begin(), exported.files.end());
    if (options.json) {
        print_json({{"out", options.out}, {"files", files}, {"notices", exported.notices}});
        return;
    }
    for (const std::string& file : files) {
        fmt::print("wrote {}\n", file);
    }
}

}  // namespace tidemark::verbs
