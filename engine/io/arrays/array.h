#pragma once

#include <span>
#include <string>

#include "engine/io/arrays/byte_source.h"
#include "engine/ir/shape.h"
#include "engine/support/elements.h"

namespace tidemark {

/// A larger array always stays on disk.
constexpr Bytes max_array_bytes = 64 * mebibyte;

/// Samples along the first axis, in C order, kept as their file stores them: pixels stay bytes.
struct Array {
    Shape shape;
    Encoding encoding;
    /// The values are in one of these two.
    std::string bytes;
    ByteStore store;

    std::int64_t samples() const { return shape.at(0); }
    Shape sample_shape() const { return without_batch(shape); }
    /// `to` holds exactly one sample.
    template <class Number>
    void read(std::int64_t sample, std::span<Number> to) const {
        const Bytes size = std::ssize(to) * encoding.width;
        std::string stored(store ? size : 0, '\0');
        if (store) {
            store(sample * size, stored);
        }
        decode(encoding, store ? stored.data() : &bytes.at(sample * size), to);
    }
};

/// A file or an archive's entry that holds an array.
struct ArrayFile {
    ByteSource source;
    /// Set, with the whole size, if it is not compressed.
    ByteStore in_place;
    Bytes size = 0;
    /// Values that take more stay on disk.
    Bytes max_in_memory = max_array_bytes;
};

/// Gzipped or not.
ArrayFile open_array_file(const std::filesystem::path& path, Bytes max_in_memory = max_array_bytes);

/// Takes the values that a header of that size has announced, and checks that nothing follows them.
Array read_values(const ArrayFile& file, Bytes header, Shape shape, Encoding encoding);
/// Throws a MemoryShortage if `what`, of that size, would not fit in memory.
void check_room(Bytes size, std::string_view what);

}  // namespace tidemark
