
#include "engine/interop/import.h"

#include "app/cli/interruption.h"
#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/model/property_text.h"
#include "engine/support/bytes.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {
namespace {

struct ImportFlags {
    ImportJob job;
    /// Or "imagenet".
    std::string preprocessing = "none";
    std::string classes;
};

/// A line when the download starts and, on a terminal, how far it is.
std::function<void(Bytes, Bytes)> download_progress() {
    return [has_started = false, count = counter("MiB downloaded:").progress](Bytes done,
                                                                              Bytes total) mutable {
        if (!std::exchange(has_started, true)) {
            tell(fmt::format("Downloading {} of weights.", format_bytes(total)));
        }
        if (count) {
            count(done / mebibyte, total / mebibyte);
        }
    };
}

PropertyValue parse_classes(const std::string& text) {
    const PropertySpec spec{.name = "classes", .max = 1'000'000};
    PropertyValue classes = text == "auto" ? PropertyValue(text) : from_text(spec, text);
    if (text != "auto" && find_fault(spec, classes)) {
        reject("--classes: must be auto or {}, not {}", expectation(spec), in_quotes(text));
    }
    return classes;
}

void import_from(const Options& options, const ImportFlags& flags) {
    ImportJob job = flags.job;
    job.run = options.out;
    job.preprocessing =
        flags.preprocessing == "imagenet" ? Preprocessing::imagenet : Preprocessing::none;
    if (!flags.classes.empty()) {
        job.tuning.classes = parse_classes(flags.classes);
    }
    Imported imported;
    run_interruptibly([&](const std::stop_token& stop) {
        imported = import_model(job, {stop, download_progress()});
    });
    for (const std::string& note : imported.notes) {
        tell(note);
    }
    if (options.json) {
        print_json({{"out", options.out},
                    {"blocks", imported.blocks},
                    {"parameters", imported.parameters},
                    {"input", imported.input},
                    {"output", imported.output}});
    } else {
        fmt::print("wrote {}: {} and {}, from {} to {}\n", options.out,
                   counted(imported.blocks, "block"), counted(imported.parameters, "parameter"),
                   to_string(imported.input),
                   imported.output.empty() ? "the data's classes" : to_string(imported.output));
    }
}

}  // namespace

void add_import(CLI::App& app, Options& options) {
    const auto flags = std::make_shared<ImportFlags>();
    CLI::App& verb = *app.add_subcommand("import", "Make a run folder from a published model");
    add_text(verb, "SOURCE", flags->job.source, "",
             "hf:OWNER/NAME, a folder of transformers, timm or PEFT, or an ONNX file")
        ->required();
    add_text(verb, "--out", options.out, "RUN",
             "The folder to make; an existing run is never replaced")
        ->required();
    verb.add_option("--shape", flags->job.input,
                    "One sample's sizes, such as 3,224,224, or a text's length")
        ->type_name("SIZES")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_text(verb, "--classes", flags->classes, "N",
             "A new head for this many classes, or auto for the data's");
    add_count(verb, "--lora", flags->job.tuning.lora,
              "Train adapters of this rank, and freeze the rest but a new head", 1, 4096);
    verb.add_flag("--head-only", flags->job.tuning.head_only, "Freeze all but the head")
        ->excludes("--lora");
    verb.add_option("--preprocessing", flags->preprocessing,
                    "For ONNX: none, or imagenet for ImageNet's crop, mean and deviation")
        ->type_name("NAME")
        ->check(CLI::IsMember({"none", "imagenet"}).description(""));
    add_device_options(verb, options);
    add_json_flag(verb, options);
    verb.callback([flags, &options] { import_from(options, *flags); });
}

}  // namespace tidemark::commands
