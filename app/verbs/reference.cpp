#include <fmt/core.h>

#include "app/verbs/verbs.h"
#include "engine/blocks/manual.h"
#include "engine/handover/schema.h"

namespace tidemark::verbs {

void blocks(const Options& /*options*/) {
    fmt::print("{}", block_manual());
}

void schema(const Options& /*options*/) {
    fmt::print("{}", model_schema());
}

}  // namespace tidemark::verbs
