#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "engine/ir/shape.h"
#include "engine/support/elements.h"

namespace tidemark {

/// Samples along the first axis, in C order, kept as their file stores them: pixels stay bytes.
struct Array {
    Shape shape;
    Encoding encoding;
    std::string bytes;

    std::int64_t samples() const { return shape.at(0); }
    Shape sample_shape() const { return without_batch(shape); }
    /// `to` holds exactly one sample.
    void read(std::int64_t sample, std::span<float> to) const;
};

/// Fills as much of a buffer as it can, and returns how much that was: 0 at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// Throws an InputError that mentions `what` if the source ends first. Memory is touched only as
/// bytes really arrive, so a lying header costs nothing.
std::string read_exactly(const ByteSource& source, Bytes count, std::string_view what);

/// Reads the values that a header has announced, and checks that nothing follows them.
Array read_values(const ByteSource& source, Shape shape, Encoding encoding);

}  // namespace tidemark
