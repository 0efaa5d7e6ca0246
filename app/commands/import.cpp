
#include "engine/interop/import.h"

#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {
namespace {

struct ImportFlags {
    std::string file;
    /// Of one sample; empty if it is not given.
    Shape shape;
    /// Or "imagenet".
    std::string preprocessing = "none";
};

void import_from(const Options& options, const ImportFlags& flags) {
    const Imported imported = import_onnx(
        flags.file, options.out, flags.shape, {},
        flags.preprocessing == "imagenet" ? Preprocessing::imagenet : Preprocessing::none);
    for (const std::string& note : imported.notes) {
        fmt::print(stderr, "{}\n", note);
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
                   to_string(imported.input), to_string(imported.output));
    }
}

}  // namespace

void add_import(CLI::App& app, Options& options) {
    const auto flags = std::make_shared<ImportFlags>();
    CLI::App& verb = *app.add_subcommand("import", "Make a run folder from an ONNX model");
    add_text(verb, "FILE", flags->file, "", "The ONNX file")->required();
    add_text(verb, "--out", options.out, "RUN",
             "The folder to make; an existing run is never replaced")
        ->required();
    verb.add_option("--shape", flags->shape,
                    "One sample's sizes, such as 3,224,224, where the file leaves them free")
        ->type_name("SIZES")
        ->delimiter(',')
        ->allow_extra_args(false);
    verb.add_option("--preprocessing", flags->preprocessing,
                    "none, or imagenet for ImageNet's crop, mean and deviation")
        ->type_name("NAME")
        ->check(CLI::IsMember({"none", "imagenet"}).description(""));
    add_device_options(verb, options);
    add_json_flag(verb, options);
    verb.callback([flags, &options] { import_from(options, *flags); });
}

}  // namespace tidemark::commands
