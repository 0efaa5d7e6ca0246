#include "engine/io/arrays/array.h"

#include <array>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/system_memory.h"
#include "engine/support/text.h"

namespace tidemark {

ArrayFile open_array_file(const std::filesystem::path& path, Bytes max_in_memory) {
    if (read_file_start(path, 2) == "\x1f\x8b") {
        return {.source = open_maybe_gzipped(path), .max_in_memory = max_in_memory};
    }
    return {open_maybe_gzipped(path), open_in_place(path),
            static_cast<Bytes>(std::filesystem::file_size(path)), max_in_memory};
}

Array read_values(const ArrayFile& file, Bytes header, Shape shape, Encoding encoding) {
    if (shape.empty() || element_count(shape) == 0) {
        reject("has the shape {}, which holds no samples", to_string(shape));
    }
    if (constexpr std::int64_t max_samples = 100'000'000; shape.front() > max_samples) {
        reject("has {}, over the limit of {}", counted(shape.front(), "sample"),
               format_count(max_samples));
    }
    const Bytes size = element_count(shape) * encoding.width;
    const std::string what = "values of shape " + to_string(shape);
    const bool is_large = size > std::min(file.max_in_memory, max_array_bytes);
    const bool stays = is_large && file.in_place;
    Array array{std::move(shape), encoding};
    if (stays && file.size - header < size) {
        reject_short(what, size, file.size - header);
    }
    if (stays) {
        array.store = [whole = file.in_place, header](Bytes offset, std::span<char> buffer) {
            whole(header + offset, buffer);
        };
    } else if (is_large) {
        array.store = spool(file.source, size, what);
    } else {
        array.bytes = read_exactly(file.source, size, what);
    }
    // Reading to the end is also what makes zlib and libzip verify their checksums.
    if (std::array<char, 1> more{}; stays ? file.size - header > size : file.source(more) > 0) {
        reject("holds more than the values of its shape, {}", to_string(array.shape));
    }
    return array;
}

void check_room(Bytes size, std::string_view what) {
    if (size <= max_array_bytes) {
        return;
    }
    if (const Bytes available = available_memory(); size > available) {
        throw MemoryShortage(fmt::format("{} needs {} of memory, where {} is available", what,
                                         format_bytes(size), format_bytes(available)));
    }
}

}  // namespace tidemark
