#pragma once

#include <map>
#include <tuple>

#include "engine/backends/offloading.h"
#include "engine/ir/program.h"

namespace tidemark {

/// Asks a back end once for each distinct op and shapes: deep networks repeat a few.
class KernelCache {
public:
    explicit KernelCache(const Backend& backend) : backend_(&backend) { backend.adopt_thread(); }

    /// Throws an InputError that names the block if the back end has no kernel.
    const Kernel& choose(const Program& program, const Instruction& instruction);

private:
    const Backend* backend_;
    std::map<std::tuple<Op, Types, std::vector<OffloadedInput>>, Kernel> chosen_;
};

}  // namespace tidemark
