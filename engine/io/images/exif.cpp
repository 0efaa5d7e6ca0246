#include "engine/io/images/exif.h"

#include <memory>

#include <libexif/exif-data.h>

#include "engine/io/images/image_structure.h"

namespace tidemark {

namespace {

/// Of a JPEG file, or of EXIF data with its heading.
int stated_orientation(std::string_view bytes) {
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(exif_data_new(),
                                                                     exif_data_unref);
    if (!exif) {
        throw std::bad_alloc();
    }
    exif_data_unset_option(exif.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(exif.get(), reinterpret_cast<const unsigned char*>(bytes.data()),
                        static_cast<unsigned>(bytes.size()));
    const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry == nullptr || entry->data == nullptr || entry->size < 2) {
        return 1;
    }
    const ExifByteOrder order = exif_data_get_byte_order(exif.get());
    const ExifLong value = entry->format == EXIF_FORMAT_LONG && entry->size >= 4
                               ? exif_get_long(entry->data, order)
                               : exif_get_short(entry->data, order);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace

int exif_orientation(std::string_view file) {
    if (file.starts_with(jpeg_magic)) {
        return stated_orientation(file);
    }
    const std::string_view chunk = find_chunk(file, file.starts_with("RIFF") ? "EXIF" : "eXIf");
    if (chunk.empty()) {
        return 1;
    }
    const std::string heading("Exif\0\0", 6);
    return stated_orientation(chunk.starts_with(heading) ? std::string(chunk)
                                                         : heading + std::string(chunk));
}

Reorientation upright_turn(int orientation) {
    Reorientation turn;
    if (orientation >= 5 && orientation <= 8) {
        turn.along = {0, 2, 1};
    }
    turn.reversed[1] = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
    turn.reversed[2] = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
    return turn;
}

}  // namespace tidemark
