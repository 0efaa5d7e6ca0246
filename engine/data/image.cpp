#include "engine/data/image.h"

#include <QBuffer>
#include <QColor>
#include <QImage>
#include <QImageReader>
#include <QTransform>
#include <algorithm>
#include <array>
#include <cmath>

#include "engine/data/array.h"
#include "engine/data/exif.h"
#include "engine/data/image_ends.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using namespace std::string_view_literals;

QImage upright(const QImage& image, int orientation) {
    const bool turns = orientation >= 5;
    // The first four are mirrorings. The others are those, in another order, and a quarter turn.
    constexpr std::array<std::pair<bool, bool>, 8> mirrorings{{{false, false},
                                                               {true, false},
                                                               {true, true},
                                                               {false, true},
                                                               {false, true},
                                                               {false, false},
                                                               {true, false},
                                                               {true, true}}};
    const auto [horizontally, vertically] = mirrorings.at(orientation - 1);
    return image.mirrored(horizontally, vertically)
        .transformed(QTransform().rotate(turns ? 90 : 0));
}

QImage decode_image(const std::filesystem::path& file, std::int64_t least_side = 0) {
    const std::string bytes = read_file(file, gibibyte);
    if (!is_image(bytes)) {
        throw InputError(bytes.empty() ? "is empty"
                                       : "is not a PNG, JPEG, TIFF, BMP, WebP or GIF image");
    }
    // Qt's own limit is less than a camera's pictures need.
    [[maybe_unused]] static const bool raised = (QImageReader::setAllocationLimit(2048), true);

    QByteArray content = QByteArray::fromRawData(bytes.data(), std::ssize(bytes));
    QBuffer buffer(&content);
    QImageReader reader(&buffer);
    reader.setAutoTransform(true);
    // A BMP that is stored from the top down states a negative height.
    const std::int64_t width = std::max(reader.size().width(), 0);
    const std::int64_t height = std::abs(std::int64_t{reader.size().height()});
    if (constexpr std::int64_t most_pixels = 250'000'000; width * height > most_pixels) {
        reject("is {} by {} pixels, over the limit of {}", width, height,
               format_count(most_pixels));
    }
    if (is_cut_short(bytes, width, height)) {
        reject("is an image that is cut short");
    }
    // The JPEG decoder halves for next to nothing. Twice the final size is left for our own filter.
    std::int64_t factor = 1;
    while (bytes.starts_with(jpeg_magic) && least_side > 0 && factor < 8 &&
           std::min(width, height) >= 4 * least_side * factor) {
        factor *= 2;
    }
    check_room((width / factor) * (height / factor) * (4 + bytes_for<float>(4)), "decoding it");
    if (factor > 1) {
        reader.setScaledSize({static_cast<int>(width / factor), static_cast<int>(height / factor)});
    }
    const QImage image = reader.read();
    if (reader.error() == QImageReader::UnsupportedFormatError) {
        reject("is damaged, or needs one of Qt's image plug-ins (qt6-image-formats-plugins)");
    }
    if (image.isNull()) {
        reject("is damaged, too large, or of a kind that cannot be decoded");
    }
    return reader.transformation() == QImageIOHandler::TransformationNone
               ? upright(image, chunked_orientation(bytes))
               : image;
}

/// Calls `visit(place, colour)` for each pixel. It converts a band at a time, to spare memory.
template <class Visit>
void for_each_pixel(const QImage& image, const Visit& visit) {
    const int lines = std::max(1, 65'536 / image.width());
    std::size_t place = 0;
    for (int top = 0; top < image.height(); top += lines) {
        const QImage band = image.copy(0, top, image.width(), std::min(lines, image.height() - top))
                                .convertToFormat(QImage::Format_RGBA64);
        for (const QRgba64 pixel : std::span(reinterpret_cast<const QRgba64*>(band.constBits()),
                                             band.sizeInBytes() / sizeof(QRgba64))) {
            visit(place++, pixel);
        }
    }
}

bool is_grey(QRgba64 pixel) {
    return pixel.red() == pixel.green() && pixel.red() == pixel.blue();
}

}  // namespace

bool is_image(std::string_view start) {
    constexpr std::array magics{"\x89PNG"sv, jpeg_magic, "II*\0"sv,  "MM\0*"sv,
                                "II+\0"sv,   "MM\0+"sv,  "GIF87a"sv, "GIF89a"sv};
    const auto holds = [&](std::size_t at, std::string_view bytes) {
        return start.size() > at && start.substr(at).starts_with(bytes);
    };
    return std::ranges::any_of(magics, [&](std::string_view known) { return holds(0, known); }) ||
           (holds(0, "RIFF") && holds(8, "WEBP")) || (holds(0, "BM") && holds(15, "\0\0\0"sv));
}

Tensor read_image(const std::filesystem::path& file, const Shape& wanted) {
    const QImage image =
        decode_image(file, wanted.size() == 3 ? std::max(wanted[1], wanted[2]) : 0);
    const std::size_t channels = !wanted.empty() && wanted.front() == 4 ? 4 : 3;
    const std::size_t area = std::int64_t{image.width()} * image.height();
    std::vector<float> planes(channels * area);
    bool all_grey = channels == 3;
    for_each_pixel(image, [&](std::size_t place, QRgba64 pixel) {
        const std::array levels{pixel.red(), pixel.green(), pixel.blue(), pixel.alpha()};
        for (std::size_t channel = 0; channel < channels; ++channel) {
            planes[channel * area + place] = static_cast<float>(levels[channel]) / 65'535;
        }
        all_grey = all_grey && is_grey(pixel);
    });
    planes.resize(all_grey ? area : planes.size());
    Shape shape{static_cast<std::int64_t>(planes.size() / area), image.height(), image.width()};
    return {std::move(shape), std::move(planes)};
}

Tensor read_image_mask(const std::filesystem::path& file) {
    const QImage image = decode_image(file);
    Tensor mask(TensorType{{image.height(), image.width()}});
    const std::span codes = mask.floats();
    // Masks are saved with a palette of two colours as well, and then have one bit for each pixel.
    if (image.format() == QImage::Format_Indexed8 || (image.depth() == 1 && !image.allGray())) {
        const QImage indexed = image.convertToFormat(QImage::Format_Indexed8);
        for (int y = 0; y < image.height(); ++y) {
            std::copy_n(indexed.constScanLine(y), image.width(),
                        &codes[std::int64_t{y} * image.width()]);
        }
        return mask;
    }
    const bool is_deep = image.format() == QImage::Format_Grayscale16;
    for_each_pixel(image, [&](std::size_t place, QRgba64 pixel) {
        const int level = is_deep ? pixel.red() : pixel.red8();
        codes[place] = is_grey(pixel) ? static_cast<float>(level)
                                      : -static_cast<float>(pixel.toArgb32() & 0xffffffU);
    });
    return mask;
}

std::string format_png_mask(const Tensor& mask) {
    const auto width = static_cast<int>(mask.shape().at(1));
    const auto height = static_cast<int>(mask.shape().at(0));
    const bool is_deep = std::ranges::max(mask.floats()) > 255;
    QImage image(width, height, is_deep ? QImage::Format_Grayscale16 : QImage::Format_Indexed8);
    if (!is_deep) {
        QList<QRgb> palette{qRgb(0, 0, 0)};
        for (int index = 1; index < 256; ++index) {
            palette.push_back(QColor::fromHsv(index * 137 % 360, 200, 255).rgb());
        }
        image.setColorTable(palette);
    }
    for (int y = 0; y < height; ++y) {
        const std::span row = mask.floats().subspan(std::int64_t{y} * width, width);
        if (is_deep) {
            std::ranges::copy(row, reinterpret_cast<std::uint16_t*>(image.scanLine(y)));
        } else {
            std::ranges::copy(row, image.scanLine(y));
        }
    }
    QBuffer buffer;
    if (!image.save(&buffer, "PNG")) {
        throw std::runtime_error("cannot encode a PNG");
    }
    return buffer.data().toStdString();
}

}  // namespace tidemark
