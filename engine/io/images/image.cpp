#include "engine/io/images/image.h"

#include <QBuffer>
#include <QColor>
#include <QImage>
#include <QImageReader>
#include <algorithm>
#include <array>
#include <cmath>

#include "engine/io/arrays/array.h"
#include "engine/io/images/exif.h"
#include "engine/io/images/image_structure.h"
#include "engine/io/images/jpeg.h"
#include "engine/io/images/mask.h"
#include "engine/io/images/tiff.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

namespace tidemark {

namespace {

using namespace std::string_view_literals;

QImage decode_with_qt(const std::string& bytes, Pages pages) {
    // Qt's own limit is less than a camera's images need.
    [[maybe_unused]] static const bool raised = (QImageReader::setAllocationLimit(2048), true);

    if (has_overlong_png_chunk(bytes)) {
        reject("is a PNG that is damaged or cut short");
    }
    QByteArray content = QByteArray::fromRawData(bytes.data(), std::ssize(bytes));
    QBuffer buffer(&content);
    QImageReader reader(&buffer);
    // A BMP that is stored from the top down states a negative height.
    const std::int64_t width = std::max(reader.size().width(), 0);
    const std::int64_t height = std::abs(std::int64_t{reader.size().height()});
    check_image_size(width, height);
    if (is_cut_short(bytes, width, height)) {
        reject("is an image that is cut short");
    }
    // Qt takes an animated PNG for a still one.
    const std::size_t counted_by_qt = std::max(reader.imageCount(), 1);
    const auto frames = std::max<std::size_t>(
        counted_by_qt, unsigned_from(part_of(find_chunk(bytes, "acTL"), 0, 4), std::endian::big));
    if (frames > 1 && pages == Pages::volume) {
        reject(R"(is an animation of {} frames; "pages": "first" reads only the first)", frames);
    }
    check_room(width * height * (4 + bytes_for<float>(4)), "decoding it");
    // Qt may decode what it could tell no size of, which would pass all the checks above.
    QImage image = width > 0 && height > 0 ? reader.read() : QImage();
    if (reader.error() == QImageReader::UnsupportedFormatError) {
        reject("is damaged, or needs one of Qt's image plug-ins (qt6-image-formats-plugins)");
    }
    // A damaged GIF may decode to another size than it was checked for.
    if (image.isNull() || std::int64_t{image.width()} * image.height() > width * height) {
        reject("is damaged, too large, or of a kind that cannot be decoded");
    }
    return image;
}

/// The first `channels` of each pixel's samples, once it has that format.
template <class Sample>
Tensor planes_of(QImage image, QImage::Format format, std::int64_t channels) {
    image.convertTo(format);
    if (image.isNull()) {
        throw std::bad_alloc();
    }
    const std::int64_t stride = image.depth() / 8 / static_cast<int>(sizeof(Sample));
    Tensor planes(TensorType{{channels, image.height(), image.width()}});
    float* to = planes.floats().data();
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (int y = 0; y < image.height(); ++y) {
            const auto* const row = reinterpret_cast<const Sample*>(image.constScanLine(y));
            for (std::int64_t x = 0, width = image.width(); x < width; ++x) {
                *to++ = row[x * stride + channel];
            }
        }
    }
    return planes;
}

Raster raster_of(QImage image) {
    Raster raster;
    const QImage::Format format = image.format();
    // One bit for each pixel may pick from a palette of two colours as well.
    if (format == QImage::Format_Indexed8 || (image.depth() == 1 && !image.allGray())) {
        for (const QRgb colour : image.colorTable()) {
            raster.palette.push_back(
                {static_cast<float>(qRed(colour)), static_cast<float>(qGreen(colour)),
                 static_cast<float>(qBlue(colour)), static_cast<float>(qAlpha(colour))});
        }
        raster.samples = planes_of<std::uint8_t>(std::move(image), QImage::Format_Indexed8, 1);
        return raster;
    }
    raster.has_alpha = image.hasAlphaChannel();
    const std::int64_t channels = raster.has_alpha ? 4 : 3;
    if (format == QImage::Format_Grayscale8) {
        raster.samples = planes_of<std::uint8_t>(std::move(image), format, 1);
    } else if (format == QImage::Format_Grayscale16) {
        raster.white = 65'535;
        raster.samples = planes_of<std::uint16_t>(std::move(image), format, 1);
    } else if (image.depth() > 32) {
        raster.white = 65'535;
        raster.samples =
            planes_of<std::uint16_t>(std::move(image), QImage::Format_RGBA64, channels);
    } else {
        raster.samples =
            planes_of<std::uint8_t>(std::move(image), QImage::Format_RGBA8888, channels);
    }
    return raster;
}

QList<QRgb> mask_palette(std::span<const float> class_values) {
    QList<QRgb> palette{qRgb(0, 0, 0)};
    for (int index = 1; index < 256; ++index) {
        palette.push_back(QColor::fromHsv(index * 137 % 360, 200, 255).rgb());
    }
    if (class_values.size() <= 256 && std::ranges::all_of(class_values, is_colour_or_level)) {
        std::ranges::transform(class_values, palette.begin(), [](float label) {
            const auto [red, green, blue] = colour_of(label);
            return qRgb(red, green, blue);
        });
    }
    return palette;
}

std::string png_of(QImage image) {
    image.setText("Software", mask_maker);
    QBuffer buffer;
    if (!image.save(&buffer, "PNG")) {
        throw std::runtime_error("cannot encode a PNG");
    }
    return buffer.data().toStdString();
}

}  // namespace

bool is_image(std::string_view start) {
    constexpr std::array magics{"\x89PNG"sv, jpeg_magic, "GIF87a"sv, "GIF89a"sv};
    const auto holds = [&](std::size_t at, std::string_view bytes) {
        return part_of(start, at).starts_with(bytes);
    };
    // Windows' headers have these sizes. Qt takes any other for OS/2's, whose fields lie elsewhere.
    constexpr std::array<std::size_t, 5> bitmap_headers{40, 52, 56, 108, 124};
    const std::size_t header = unsigned_from(part_of(start, 14, 4), std::endian::little);
    return std::ranges::any_of(magics, [&](std::string_view known) { return holds(0, known); }) ||
           is_tiff(start) || (holds(0, "RIFF") && holds(8, "WEBP")) ||
           (holds(0, "BM") && std::ranges::count(bitmap_headers, header) > 0);
}

Raster read_image(const std::filesystem::path& file, Pages pages, std::int64_t min_side) {
    std::string bytes = read_file(file, gibibyte);
    if (!is_image(bytes)) {
        throw InputError(bytes.empty() ? "is empty"
                                       : "is not a PNG, JPEG, TIFF, BMP, WebP or GIF image");
    }
    if (is_tiff(bytes)) {
        return decode_tiff(std::move(bytes), pages);
    }
    Raster raster = bytes.starts_with(jpeg_magic) ? decode_jpeg(bytes, min_side)
                                                  : raster_of(decode_with_qt(bytes, pages));
    raster.is_lossy = raster.is_lossy || !find_chunk(bytes, "VP8 ").empty();
    const Reorientation turn = upright_turn(exif_orientation(bytes));
    raster.samples = turned(std::move(raster.samples), turn);
    if (!raster.full_size.empty()) {
        raster.full_size = without_batch(turn.of(with_batch(1, raster.full_size)));
    }
    return raster;
}

bool may_be_transparent(const std::filesystem::path& file) {
    const std::string start = read_file_start(file, 64 * kibibyte);
    if (start.starts_with("\x89PNG")) {
        constexpr std::size_t alpha_flag = 4;
        const std::size_t colour_type = unsigned_from(part_of(start, 25, 1), std::endian::big);
        return (colour_type & alpha_flag) != 0 || !find_chunk(start, "tRNS").empty();
    }
    return is_image(start) && !start.starts_with(jpeg_magic);
}

std::string format_png_grid(std::span<const Tensor> images) {
    constexpr int gap = 2;
    const Shape& shape = images.front().shape();
    const auto height = static_cast<int>(shape.at(1));
    const auto width = static_cast<int>(shape.at(2));
    const auto count = static_cast<int>(images.size());
    const auto across = static_cast<int>(std::ceil(std::sqrt(count)));
    const int down = (count + across - 1) / across;
    check_image_size(std::int64_t{across} * (width + gap), std::int64_t{down} * (height + gap));
    QImage grid(across * (width + gap) - gap, down * (height + gap) - gap, QImage::Format_RGB888);
    grid.fill(Qt::white);
    for (int number = 0; number < count; ++number) {
        for (int place = 0; place < height * width; ++place) {
            const auto level = [&](std::int64_t channel) {
                const float value =
                    images[number].floats()[channel % shape[0] * height * width + place];
                return value > 0 ? static_cast<int>(std::lround(255 * std::min(value, 1.0f))) : 0;
            };
            grid.setPixel(number % across * (width + gap) + place % width,
                          number / across * (height + gap) + place / width,
                          qRgb(level(0), level(1), level(2)));
        }
    }
    return png_of(std::move(grid));
}

std::string format_png_mask(const Tensor& mask, std::span<const float> class_values) {
    const auto width = static_cast<int>(mask.shape().at(1));
    const auto height = static_cast<int>(mask.shape().at(0));
    const bool is_deep = std::ranges::max(mask.floats()) > 255;
    QImage image(width, height, is_deep ? QImage::Format_Grayscale16 : QImage::Format_Indexed8);
    if (!is_deep) {
        image.setColorTable(mask_palette(class_values));
    }
    for (int y = 0; y < height; ++y) {
        const std::span row = mask.floats().subspan(std::int64_t{y} * width, width);
        if (is_deep) {
            std::ranges::copy(row, reinterpret_cast<std::uint16_t*>(image.scanLine(y)));
        } else {
            std::ranges::copy(row, image.scanLine(y));
        }
    }
    return png_of(std::move(image));
}

}  // namespace tidemark
