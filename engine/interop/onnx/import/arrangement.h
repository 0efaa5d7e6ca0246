#pragma once

#include <optional>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark::interop {

/// `size` places in one sample of a block's output, `stride` apart. The batch has a stride of 0.
struct Run {
    std::int64_t size = 1;
    std::int64_t stride = 1;

    bool is_batch() const { return stride == 0; }
    bool operator==(const Run&) const = default;
};

/// Nested loops, the outermost first.
using Runs = std::vector<Run>;

/// The same walk in the fewest runs, so that equal walks compare equal.
Runs merged(const Runs& runs);
Runs merged(const std::vector<Runs>& parts);
/// The walk over one sample.
Runs within_sample(Runs runs);

/// The runs of the axes before one axis, of that axis, and of those after it.
struct AxisRuns {
    Runs before;
    Runs along;
    Runs after;
};

/// How a tensor of the file goes through the values of a block's output, meeting each once. Any
/// series of reshapes and transpositions is one of these, so those that undo each other leave
/// nothing behind.
struct Arrangement {
    /// As the file has it. The batch may be in any axis, and may share one.
    Shape shape;
    /// Merged. A batch of 1 has no run.
    Runs runs;

    /// The batch, and then a sample in its own order.
    static Arrangement plain(std::int64_t batch, const Shape& sample);

    std::int64_t batch() const;
    /// Whether the first axis is the batch alone, with at least one more.
    bool has_batch_first() const;
    bool is_plain() const;

    // These are empty where a reshape has put an axis's ends in the middle of runs.

    std::optional<std::vector<Runs>> by_axis() const;
    std::optional<AxisRuns> around(std::size_t axis) const;
    /// `order` must be a permutation of the axes.
    std::optional<Arrangement> transposed(const Shape& order) const;

    bool operator==(const Arrangement&) const = default;
};

/// 0, 1, 2 and so on.
Shape axes_in_order(std::size_t rank);

}  // namespace tidemark::interop
