#pragma once

#include <optional>
#include <vector>

#include "engine/ir/program.h"

namespace tidemark {

/// Where a program touches a value, as places among its instructions.
struct Uses {
    /// Empty for a persistent tensor or an input.
    std::optional<std::size_t> writer;
    /// In order. The host reads a result one place beyond the end.
    std::vector<std::size_t> readers;

    std::size_t last() const { return readers.empty() ? writer.value_or(0) : readers.back(); }
};

/// By value.
std::vector<Uses> find_uses(const Program& program);

}  // namespace tidemark
