
#include "engine/interop/export.h"

#include "app/cli/interruption.h"
#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/support/json.h"

namespace tidemark::commands {
namespace {

struct ExportFlags {
    ExportFormat format = ExportFormat::frozen;
    bool sample = false;
    bool with_data = false;
};

void export_to(const Options& options, const ExportFlags& flags) {
    const auto backend = open_device(options.device);
    OpenedModel opened = open_with_overrides(options);
    settle_own_weights(opened, options);
    ExportJob job{.format = flags.format,
                  .out = options.out,
                  .with_sample = flags.sample,
                  .with_data = flags.with_data,
                  .allows_untrained = options.allow_untrained || !options.weights.empty()};
    // What the weights were trained under holds, whatever their data has become since.
    if (!opened.model.description || (opened.model.frozen && !options.data.empty())) {
        if (const std::optional<Dataset> data = find_data(opened, options)) {
            job.data = data->spec();
        }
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
    job.config = config_of(opened);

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

}  // namespace

void add_export(CLI::App& app, Options& options) {
    const std::map<std::string, ExportFormat> formats{{"frozen", ExportFormat::frozen},
                                                      {"onnx", ExportFormat::onnx},
                                                      {"pytorch", ExportFormat::pytorch},
                                                      {"huggingface", ExportFormat::huggingface},
                                                      {"peft", ExportFormat::peft}};
    CLI::App& verb =
        add_verb(app, "export", "Write a model and its weights for another tool", options, nullptr);
    const CLI::Option* format =
        verb.add_option("--format")
            ->description("frozen, onnx, pytorch, huggingface, or peft for a LoRA adapter alone")
            ->type_name("NAME")
            ->check(CLI::IsMember(formats).description(""))
            ->required();
    add_text(verb, "--out", options.out, "PATH",
             "The file to write or replace; for the last three formats, the folder")
        ->required();
    const CLI::Option* sample =
        verb.add_flag("--sample")
            ->description("Add a sample input, its output, and a script that checks them");
    const CLI::Option* with_data =
        verb.add_flag("--with-data")
            ->description("For pytorch: add the data, decoded and split, for train.py");
    add_untrained_flag(verb, options);
    verb.callback([=, &options] {
        export_to(options, {formats.at(format->as<std::string>()), sample->as<bool>(),
                            with_data->as<bool>()});
    });
}

}  // namespace tidemark::commands
