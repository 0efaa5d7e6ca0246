#include "engine/blocks/reference.h"

#include <fmt/core.h>

#include "app/commands/commands.h"
#include "engine/blocks/schema.h"

namespace tidemark::commands {
namespace {

void print_blocks(const Options& /*options*/) {
    fmt::print("{}", block_reference());
}

void print_schema(const Options& /*options*/) {
    fmt::print("{}", model_schema());
}

}  // namespace

void add_reference(CLI::App& app, Options& options) {
    add_bare_verb(app, "blocks", "Print the reference of blocks and settings", options,
                  print_blocks);
    add_bare_verb(app, "schema", "Print the JSON Schema of model files", options, print_schema);
}

}  // namespace tidemark::commands
