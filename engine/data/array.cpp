#include "engine/data/array.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/system_memory.h"
#include "engine/support/text.h"

namespace tidemark {

void Array::read(std::int64_t sample, std::span<float> to) const {
    decode(encoding, &bytes.at(sample * to.size() * encoding.width), to);
}

std::string read_exactly(const ByteSource& source, Bytes count, std::string_view what) {
    std::string bytes;
    bytes.reserve(count);
    while (std::ssize(bytes) < count) {
        const std::size_t held = bytes.size();
        bytes.resize(std::min<Bytes>(count, std::ssize(bytes) + mebibyte));
        bytes.resize(held + source(std::span(bytes).subspan(held)));
        if (bytes.size() == held) {
            reject("is cut short: {} should take {}, but only {} {} there", what,
                   counted(count, "byte"), format_count(std::ssize(bytes)),
                   held == 1 ? "is" : "are");
        }
    }
    return bytes;
}

Array read_values(const ByteSource& source, Shape shape, Encoding encoding) {
    if (shape.empty() || element_count(shape) == 0) {
        reject("has the shape {}, which holds no samples", to_string(shape));
    }
    const Bytes size = element_count(shape) * encoding.width;
    if (const Bytes available = available_memory(); size > available) {
        reject("has the shape {}, which needs {} of memory where {} is available", to_string(shape),
               format_bytes(size), format_bytes(available));
    }
    std::string bytes = read_exactly(source, size, "values of shape " + to_string(shape));
    // Reading to the end is also what makes zlib and libzip verify their checksums.
    if (std::array<char, 1> more{}; source(more) > 0) {
        reject("holds more than the values of its shape, {}", to_string(shape));
    }
    return {std::move(shape), encoding, std::move(bytes)};
}

}  // namespace tidemark
