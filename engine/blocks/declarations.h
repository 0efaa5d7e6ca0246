#pragma once

#include "engine/blocks/block.h"

namespace tidemark::blocks {

#define TIDEMARK_BLOCKS(name) std::vector<Block> name();
#include "engine/blocks/catalogue.def"
#undef TIDEMARK_BLOCKS

}  // namespace tidemark::blocks
