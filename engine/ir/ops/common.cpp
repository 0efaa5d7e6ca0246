#include "engine/ir/ops/common.h"

#include <stdexcept>
#include <string>

namespace tidemark {

void expect(bool holds, std::string_view requirement) {
    if (!holds) {
        throw std::logic_error("needs " + std::string(requirement));
    }
}

}  // namespace tidemark
