#include "app/verbs/export.h"

#include "app/verbs/terminal.h"
#include "engine/support/json.h"

namespace tidemark::verbs {

void export_to(const Options& options, const ExportFlags& flags) {
    const auto backend = open_device(options.device);
    OpenedModel opened = open_with_overrides(options);
    ExportJob job{.format = flags.format,
                  .out = options.out,
                  .with_sample = flags.sample,
                  .with_data = flags.with_data};
    if (!opened.model.frozen || !options.data.empty()) {
        job.data = find_data_facts(opened, options);
    }
    job.recipe = recipe_of(opened);

    const Exported exported = export_model(job, *backend);
    for (const std::string& notice : exported.notices) {
        fmt::print(stderr, "tidemark: {}\n", notice);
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
