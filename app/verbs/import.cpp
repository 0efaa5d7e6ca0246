#include "app/verbs/import.h"

#include "app/verbs/terminal.h"
#include "engine/handover/import.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::verbs {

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

}  // namespace tidemark::verbs
