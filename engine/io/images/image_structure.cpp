#include "engine/io/images/image_structure.h"

#include <algorithm>

#include "engine/io/arrays/byte_source.h"

namespace tidemark {

namespace {

/// 0 beyond the end.
std::size_t little_at(std::string_view bytes, std::size_t place, std::size_t width = 1) {
    return unsigned_from(part_of(bytes, place, width), std::endian::little);
}

bool is_whole_bmp(std::string_view bytes, std::size_t width, std::size_t height) {
    const std::size_t compression = little_at(bytes, 30, 4);
    const std::size_t start = little_at(bytes, 10, 4);
    if (const bool is_run_length = compression == 1 || compression == 2; is_run_length) {
        const std::size_t stated_size = little_at(bytes, 34, 4);
        constexpr std::string_view end_marker("\0\1", 2);
        return stated_size > 0 ? start + stated_size <= bytes.size() : bytes.ends_with(end_marker);
    }
    const std::size_t bits = little_at(bytes, 28, 2);
    const std::size_t padded_row = (width * bits + 31) / 32 * 4;
    return start + padded_row * height <= bytes.size();
}

/// Extensions and images are chains of blocks, each with its length before it.
bool is_whole_gif(std::string_view bytes) {
    const auto palette_size = [&](std::size_t flags_place) -> std::size_t {
        const std::size_t flags = little_at(bytes, flags_place);
        return flags < 0x80 ? 0 : std::size_t{6} << (flags % 8);
    };
    for (std::size_t at = 13 + palette_size(10); at < bytes.size(); ++at) {
        const bool is_frame = bytes[at] == ',';
        at += is_frame ? 11 + palette_size(at + 9) : 2;
        while (little_at(bytes, at) > 0) {
            at += 1 + little_at(bytes, at);
        }
        if (is_frame) {
            return at < bytes.size();
        }
    }
    return false;
}

struct Chunk {
    std::string_view name;
    /// What the file has of it.
    std::string_view content;
    std::size_t claimed_size = 0;
};

// A PNG chunk is a length, a name, its content and a checksum. A WebP chunk is a name, a length,
// and its content padded to an even size.
template <class Test>
Chunk first_chunk(std::string_view file, const Test& test) {
    const bool is_png = file.starts_with("\x89PNG");
    if (!is_png && !file.starts_with("RIFF")) {
        return {};
    }
    for (std::size_t at = is_png ? 8 : 12; at < file.size();) {
        const std::size_t size = unsigned_from(part_of(file, is_png ? at : at + 4, 4),
                                               is_png ? std::endian::big : std::endian::little);
        if (const Chunk chunk{part_of(file, is_png ? at + 4 : at, 4), part_of(file, at + 8, size),
                              size};
            test(chunk)) {
            return chunk;
        }
        at += 8 + size + (is_png ? 4 : size % 2);
    }
    return {};
}

}  // namespace

std::string_view find_chunk(std::string_view file, std::string_view name) {
    return first_chunk(file, [&](const Chunk& chunk) { return chunk.name == name; }).content;
}

bool has_overlong_png_chunk(std::string_view file) {
    const auto is_overlong = [](const Chunk& chunk) {
        return chunk.claimed_size > chunk.content.size();
    };
    return file.starts_with("\x89PNG") && is_overlong(first_chunk(file, [&](const Chunk& chunk) {
               return chunk.name == "IEND" || is_overlong(chunk);
           }));
}

bool is_cut_short(std::string_view bytes, std::int64_t width, std::int64_t height) {
    // No byte of LZW or of a run stands for more pixels than this. A small image may be left blank.
    const bool is_hollow =
        width * height > std::max<std::int64_t>(4096 * std::ssize(bytes), 1 << 22);
    return (bytes.starts_with("BM") && (is_hollow || !is_whole_bmp(bytes, width, height))) ||
           (bytes.starts_with("GIF") && (is_hollow || !is_whole_gif(bytes)));
}

}  // namespace tidemark
