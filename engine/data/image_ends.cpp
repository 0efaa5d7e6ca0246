#include "engine/data/image_ends.h"

#include "engine/data/byte_source.h"

namespace tidemark {

namespace {

/// 0 beyond the end.
std::size_t little_at(std::string_view bytes, std::size_t place, std::size_t width = 1) {
    return unsigned_from(part_of(bytes, place, width), std::endian::little);
}

bool is_whole_jpeg(std::string_view bytes, std::int64_t pixels) {
    // Past the segments before the first scan, since a thumbnail there has an end of its own.
    std::size_t at = 2;
    bool is_arithmetic = false;
    while (at + 4 <= bytes.size() && little_at(bytes, at) == 0xff &&
           little_at(bytes, at + 1) != 0xda) {
        const std::size_t marker = little_at(bytes, at + 1);
        is_arithmetic = is_arithmetic || (marker >= 0xc9 && marker <= 0xcf);
        at += marker == 0xff ? 1 : 2 + unsigned_from(bytes.substr(at + 2, 2), std::endian::big);
    }
    // With Huffman codes, each block of 8 by 8 pixels takes at least a bit.
    return bytes.find("\xff\xd9", at) != std::string_view::npos &&
           (is_arithmetic || pixels / 64 / 8 <= std::ssize(bytes));
}

bool is_whole_bmp(std::string_view bytes, std::size_t width, std::size_t height) {
    const bool is_oldest_form = little_at(bytes, 14, 4) == 12;
    const std::size_t compression = is_oldest_form ? 0 : little_at(bytes, 30, 4);
    const std::size_t start = little_at(bytes, 10, 4);
    if (const bool is_run_length = compression == 1 || compression == 2; is_run_length) {
        const std::size_t stated_size = little_at(bytes, 34, 4);
        constexpr std::string_view end_marker("\0\1", 2);
        return stated_size > 0 ? start + stated_size <= bytes.size() : bytes.ends_with(end_marker);
    }
    const std::size_t bits = little_at(bytes, is_oldest_form ? 24 : 28, 2);
    const std::size_t padded_row = (width * bits + 31) / 32 * 4;
    return start + padded_row * height <= bytes.size();
}

/// Extensions and pictures are chains of blocks, each with its length before it.
bool is_whole_gif(std::string_view bytes) {
    const auto palette_size = [&](std::size_t flags_place) -> std::size_t {
        const std::size_t flags = little_at(bytes, flags_place);
        return flags < 0x80 ? 0 : std::size_t{6} << (flags % 8);
    };
    for (std::size_t at = 13 + palette_size(10); at < bytes.size(); ++at) {
        const bool is_picture = bytes[at] == ',';
        at += is_picture ? 11 + palette_size(at + 9) : 2;
        while (little_at(bytes, at) > 0) {
            at += 1 + little_at(bytes, at);
        }
        if (is_picture) {
            return at < bytes.size();
        }
    }
    return false;
}

}  // namespace

bool is_cut_short(std::string_view bytes, std::int64_t width, std::int64_t height) {
    return (bytes.starts_with(jpeg_magic) && !is_whole_jpeg(bytes, width * height)) ||
           (bytes.starts_with("BM") && !is_whole_bmp(bytes, width, height)) ||
           (bytes.starts_with("GIF") && !is_whole_gif(bytes));
}

}  // namespace tidemark
