#include <fmt/core.h>

#include "app/verbs/verbs.h"
#include "engine/blocks/manual.h"

namespace tidemark::verbs {

void blocks(const Options& /*options*/) {
    fmt::print("{}", block_manual());
}

}  // namespace tidemark::verbs
