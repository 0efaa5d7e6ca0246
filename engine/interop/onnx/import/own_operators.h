#pragma once

#include <string_view>

/// Operators that are not of the standard, and that the import puts in place of a file's nodes.
namespace tidemark::interop::own {

/// (q, k transposed, v, any factor of the scores), with the `axis` of its softmax. With `divides`,
/// the factor is a divisor.
constexpr std::string_view attention = "tidemark.Attention";
/// (x, any scale, any shift), over one `axis`, with `epsilon`. With `rms` it leaves the mean in.
/// Where means were written as sums, `share` is what those were multiplied by; where they
/// were reshaped, `shape` is what to.
constexpr std::string_view layer_norm = "tidemark.LayerNorm";
/// (the shape [N, L]) -> 0 to L - 1, as one row.
constexpr std::string_view positions = "tidemark.Positions";
/// x * Sigmoid(x).
constexpr std::string_view silu = "tidemark.Silu";
/// The output with that `index` of a Split. Its sizes may be one number, as SplitToSequence's may.
constexpr std::string_view split = "tidemark.Split";

}  // namespace tidemark::interop::own
