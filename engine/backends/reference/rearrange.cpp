#include <algorithm>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {

void compute(const ops::Reshape& /*op*/, Call& call) {
    std::ranges::copy(call.input(0), call.output().begin());
}

}  // namespace tidemark::reference
