#pragma once

#include "engine/blocks/block.h"

namespace tidemark::blocks {

#define TIDEMARK_BLOCK(name) Block name();
#include "engine/blocks/catalogue.def"
#undef TIDEMARK_BLOCK

}  // namespace tidemark::blocks
