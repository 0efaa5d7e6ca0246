#include "engine/data/exif.h"

#include "engine/data/byte_source.h"

namespace tidemark {

namespace {

/// A PNG chunk is a length, a name, its content and a checksum. A WebP chunk is a name, a length,
/// and its content padded to an even size.
std::string_view exif_chunk(std::string_view file) {
    const bool is_png = file.starts_with("\x89PNG");
    if (!is_png && !file.starts_with("RIFF")) {
        return {};
    }
    for (std::size_t at = is_png ? 8 : 12; at < file.size();) {
        const std::string_view name = part_of(file, is_png ? at + 4 : at, 4);
        const std::size_t size = unsigned_from(part_of(file, is_png ? at : at + 4, 4),
                                               is_png ? std::endian::big : std::endian::little);
        if (name == "eXIf" || name == "EXIF") {
            return part_of(file, at + 8, size);
        }
        at += 8 + size + (is_png ? 4 : size % 2);
    }
    return {};
}

}  // namespace

// EXIF is a TIFF header, which points to a count and that many entries of 12 bytes.
int chunked_orientation(std::string_view file) {
    std::string_view exif = exif_chunk(file);
    exif = part_of(exif, exif.starts_with("Exif") ? 6 : 0);
    const auto number = [&](std::size_t at, std::size_t size) {
        return unsigned_from(part_of(exif, at, size),
                             exif.starts_with("MM") ? std::endian::big : std::endian::little);
    };
    const std::size_t directory = number(4, 4);
    for (std::size_t entry = 0; entry < number(directory, 2); ++entry) {
        const std::size_t at = directory + 2 + 12 * entry;
        if (const std::size_t value = number(at + 8, 2);
            number(at, 2) == 0x0112 && value >= 1 && value <= 8) {
            return static_cast<int>(value);
        }
    }
    return 1;
}

}  // namespace tidemark
