#include "app/exchange_verbs.h"

#include <map>
#include <memory>

#include "app/verbs/export.h"
#include "app/verbs/import.h"

namespace tidemark {

namespace {

void add_export_verb(CLI::App& app, Options& options) {
    const std::map<std::string, ExportFormat> formats{{"frozen", ExportFormat::frozen},
                                                      {"onnx", ExportFormat::onnx},
                                                      {"pytorch", ExportFormat::pytorch}};
    CLI::App& verb =
        add_verb(app, "export", "Write a model and its weights for another tool", options, nullptr);
    const CLI::Option* format = verb.add_option("--format")
                                    ->description("frozen, onnx or pytorch")
                                    ->type_name("NAME")
                                    ->check(CLI::IsMember(formats).description(""))
                                    ->required();
    add_text(verb, "--out", options.out, "PATH",
             "The file to write or replace; for pytorch, the folder")
        ->required();
    const CLI::Option* sample =
        verb.add_flag("--sample")
            ->description("Add a sample input, its output, and a script that checks them");
    const CLI::Option* with_data =
        verb.add_flag("--with-data")
            ->description("For pytorch: add the data, decoded and split, for train.py");
    add_untrained_flag(verb, options);
    verb.callback([=, &options] {
        verbs::export_to(options, {formats.at(format->as<std::string>()), sample->as<bool>(),
                                   with_data->as<bool>()});
    });
}

void add_import_verb(CLI::App& app, Options& options) {
    const auto flags = std::make_shared<verbs::ImportFlags>();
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
    verb.callback([flags, &options] { verbs::import_from(options, *flags); });
}

}  // namespace

void add_exchange_verbs(CLI::App& app, Options& options) {
    add_export_verb(app, options);
    add_import_verb(app, options);
}

}  // namespace tidemark
