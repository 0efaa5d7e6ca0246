#include "engine/compiler/kernel_cache.h"

#include "engine/support/error.h"

namespace tidemark {

const Kernel& KernelCache::choose(const Program& program, const Instruction& instruction) {
    std::pair key(instruction.op, program.types(instruction.inputs));
    if (const auto found = chosen_.find(key); found != chosen_.end()) {
        return found->second;
    }
    Kernel kernel = within("block '" + instruction.origin.block + "'",
                           [&] { return backend_->choose_kernel(key.first, key.second); });
    return chosen_.emplace(std::move(key), std::move(kernel)).first->second;
}

}  // namespace tidemark
