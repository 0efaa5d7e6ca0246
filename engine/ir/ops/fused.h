#pragma once

#include <memory>
#include <vector>

#include "engine/ir/ops/common.h"

namespace tidemark {
struct Program;
}

namespace tidemark::ops {

/// Several instructions as one. None of them reads what another has summed over the batch, so a
/// back end may take a few samples at a time through all of them. What passes between them then
/// stays in the cache, and needs no buffer of its own.
struct FusedOp {
    static constexpr std::string_view name = "fused";
    /// Its values are the fused op's inputs, and then the others in the order in which they are
    /// written. Its results are the fused op's outputs.
    std::shared_ptr<const Program> body;
    OpTraits traits;
    /// What each value of the body was in the program that it was cut from.
    std::vector<std::size_t> originals;

    Types infer(const Types& in) const;
    double flops(const Types& in, const Types& out) const;
    /// By what the body computes, wherever it comes from.
    std::partial_ordering operator<=>(const FusedOp& other) const;
    bool operator==(const FusedOp& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace tidemark::ops
