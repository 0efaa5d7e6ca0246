#pragma once

#include <cstdint>
#include <vector>

namespace tidemark {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;

}  // namespace tidemark
