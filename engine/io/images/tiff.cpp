#include "engine/io/images/tiff.h"

#include <QRegularExpression>
#include <algorithm>

#include "engine/io/arrays/array.h"
#include "engine/io/images/exif.h"
#include "engine/io/images/tiff_file.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

/// How the current directory stores its image.
struct PageFormat {
    explicit PageFormat(const TiffFile& file)
        : width(file.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)),
          height(file.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)),
          samples(file.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
          bits(file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
          kind(file.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT)) {
        TIFFGetField(file.get(), TIFFTAG_PHOTOMETRIC, &photometric);
    }

    /// Other colour models, such as CMYK and YCbCr, are left to the library to convert.
    bool is_plain() const { return photometric <= PHOTOMETRIC_PALETTE; }
    std::int64_t channels() const { return is_plain() ? samples : 3; }

    std::int64_t width;
    std::int64_t height;
    std::int64_t samples;
    int bits;
    int kind;
    std::uint16_t photometric = PHOTOMETRIC_MINISBLACK;

    bool operator==(const PageFormat&) const = default;
};

/// Where each page's directory is. The first is the current one afterwards.
std::vector<toff_t> find_pages(const TiffFile& file) {
    std::vector<std::pair<toff_t, PageFormat>> found;
    while (true) {
        if ((file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) &
             (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
            found.emplace_back(TIFFCurrentDirOffset(file.get()), PageFormat(file));
        }
        if (TIFFLastDirectory(file.get()) != 0) {
            break;
        }
        file.check(TIFFReadDirectory(file.get()) != 0);
    }
    if (found.empty()) {
        // A level that was saved on its own keeps its mark.
        file.check(TIFFSetDirectory(file.get(), 0) != 0);
        return {TIFFCurrentDirOffset(file.get())};
    }
    // Not every writer marks its thumbnails and levels, but they are at most about half as large.
    const PageFormat largest =
        std::ranges::max(found, {}, [](const auto& page) { return page.second.width; }).second;
    std::vector<toff_t> pages;
    for (const auto& [offset, format] : found) {
        if (2 * format.width > largest.width + 1 || 2 * format.height > largest.height + 1 ||
            format == largest) {
            pages.push_back(offset);
        }
    }
    file.check(TIFFSetSubDirectory(file.get(), pages.front()) != 0);
    return pages;
}

/// ImageJ and OME-TIFF give each channel of a slice a page, and say so in the description.
struct PageOrder {
    PageOrder() = default;
    PageOrder(const TiffFile& file, std::int64_t pages) {
        const QString text = QString::fromUtf8(file.field<const char*>(TIFFTAG_IMAGEDESCRIPTION));
        const auto count = [&](const char* pattern) {
            const QRegularExpression expression(QString(pattern) + R"((\d{1,9}))");
            return std::max<std::int64_t>(expression.match(text).captured(1).toLongLong(), 1);
        };
        const bool is_imagej = text.startsWith("ImageJ=");
        if (!is_imagej && !text.contains("<OME")) {
            depth = pages;
            return;
        }
        const std::int64_t slices = count(is_imagej ? "\nslices=" : " SizeZ=.");
        const std::int64_t frames = count(is_imagej ? "\nframes=" : " SizeT=.");
        if (slices > 1 && frames > 1) {
            reject("has {} slices at each of {} times, where a sample has one time", slices,
                   frames);
        }
        channels = std::max<std::int64_t>(
            count(is_imagej ? "\nchannels=" : " SizeC=.") / PageFormat(file).samples, 1);
        depth = pages / channels;
        if (pages % channels != 0 || depth < slices * frames) {
            reject("has {} pages, but describes {} channels of {} slices", pages, channels,
                   slices * frames);
        }
        const QRegularExpression depth_first(slices > 1 ? "Order=.XYT?Z" : "Order=.XYZ?T");
        is_interleaved = is_imagej || !text.contains(depth_first);
    }

    std::int64_t channels = 1;
    std::int64_t depth = 1;
    /// Whether a slice's channels follow each other.
    bool is_interleaved = true;
};

void unpack_row(const PageFormat& format, const char* from, std::span<float> to) {
    const bool is_whole =
        format.bits == 8 || format.bits == 16 || format.bits == 32 || format.bits == 64;
    if (is_whole && format.kind <= SAMPLEFORMAT_IEEEFP &&
        (format.kind != SAMPLEFORMAT_IEEEFP || format.bits > 8)) {
        Encoding encoding{Encoding::Kind::unsigned_integer, format.bits / 8, std::endian::native};
        if (format.kind == SAMPLEFORMAT_INT) {
            encoding.kind = Encoding::Kind::signed_integer;
        } else if (format.kind == SAMPLEFORMAT_IEEEFP) {
            encoding.kind = Encoding::Kind::floating;
        }
        decode(encoding, from, to);
        return;
    }
    if (format.kind != SAMPLEFORMAT_UINT || format.bits > 16) {
        reject("holds samples of {} bits that are not plain numbers", format.bits);
    }
    std::size_t bit = 0;
    for (float& sample : to) {
        unsigned value = 0;
        for (const std::size_t end = bit + format.bits; bit < end; ++bit) {
            value = 2 * value + ((static_cast<unsigned char>(from[bit / 8]) >> (7 - bit % 8)) & 1U);
        }
        sample = static_cast<float>(value);
    }
}

/// A page's channels.
using Planes = std::vector<std::span<float>>;

/// The tiles or strips in which a page is stored.
class PageBlocks {
public:
    explicit PageBlocks(const TiffFile& file)
        : file_(file),
          format_(file),
          is_tiled_(TIFFIsTiled(file.get()) != 0),
          width_(is_tiled_ ? file.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : format_.width),
          height_(file.field<std::uint32_t>(is_tiled_ ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP)),
          samples_(file.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                       ? 1
                       : format_.samples),
          row_bytes_((width_ * samples_ * format_.bits + 7) / 8) {
        const tmsize_t size = is_tiled_ ? TIFFTileSize(file.get()) : TIFFStripSize(file.get());
        file.check(size > 0 && width_ > 0 && height_ > 0);
        check_room(size + bytes_for<float>(width_ * samples_), "decoding it");
        block_.resize(size);
        row_.resize(width_ * samples_);
    }

    void read(const Planes& planes) {
        std::uint32_t number = 0;
        for (std::int64_t channel = 0; channel < format_.samples; channel += samples_) {
            for (std::int64_t top = 0; top < format_.height; top += height_) {
                for (std::int64_t left = 0; left < format_.width; left += width_) {
                    read_block(number++, top, left, std::span(planes).subspan(channel, samples_));
                }
            }
        }
    }

private:
    void read_block(std::uint32_t number, std::int64_t top, std::int64_t left,
                    std::span<const std::span<float>> planes) {
        const std::int64_t rows = std::min(height_, format_.height - top);
        const std::int64_t columns = std::min(width_, format_.width - left);
        const auto read = is_tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        file_.check(read(file_.get(), number, block_.data(), std::ssize(block_)) >=
                    rows * row_bytes_);
        for (std::int64_t y = 0; y < rows; ++y) {
            unpack_row(format_, &block_[y * row_bytes_], row_);
            for (std::int64_t channel = 0; channel < samples_; ++channel) {
                for (std::int64_t x = 0; x < columns; ++x) {
                    planes[channel][(top + y) * format_.width + left + x] =
                        row_[x * samples_ + channel];
                }
            }
        }
    }

    const TiffFile& file_;
    PageFormat format_;
    bool is_tiled_;
    std::int64_t width_;
    std::int64_t height_;
    std::int64_t samples_;
    std::int64_t row_bytes_;
    std::string block_;
    std::vector<float> row_;
};

void read_converted_page(const TiffFile& file, const PageFormat& format, const Planes& planes) {
    std::vector<std::uint32_t> pixels(format.width * format.height);
    // Asked for the orientation that it has, the library turns nothing.
    file.check(TIFFReadRGBAImageOriented(file.get(), static_cast<std::uint32_t>(format.width),
                                         static_cast<std::uint32_t>(format.height), pixels.data(),
                                         file.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
    for (std::size_t channel = 0; channel < planes.size(); ++channel) {
        std::ranges::transform(pixels, planes[channel].begin(), [&](std::uint32_t pixel) {
            return static_cast<float>((pixel >> (8 * channel)) & 0xffU);
        });
    }
}

std::vector<std::array<float, 4>> read_colour_map(const TiffFile& file, int bits) {
    std::array<const std::uint16_t*, 3> map{};
    file.check(bits <= 16 &&
               TIFFGetField(file.get(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) != 0);
    std::vector<std::array<float, 4>> palette(std::size_t{1} << bits, {0, 0, 0, 255});
    for (std::size_t index = 0; index < palette.size(); ++index) {
        for (std::size_t channel = 0; channel < 3; ++channel) {
            palette[index][channel] = static_cast<float>(map.at(channel)[index] >> 8);
        }
    }
    return palette;
}

/// Says what the samples of a plain page mean, and brings them to the usual form.
void interpret_samples(const TiffFile& file, const PageFormat& format, Raster& raster) {
    if (format.photometric == PHOTOMETRIC_PALETTE) {
        file.check(format.kind == SAMPLEFORMAT_UINT);
        raster.palette = read_colour_map(file, format.bits);
        return;
    }
    const bool is_scaled = format.kind == SAMPLEFORMAT_UINT && format.bits <= 16;
    raster.white = is_scaled ? static_cast<float>((1 << format.bits) - 1) : 1;
    if (is_scaled && format.bits == 1) {
        // Black and white are 0 and 255 in every format.
        raster.white = 255;
        std::ranges::replace(raster.samples.floats(), 1.0f, 255.0f);
    }
    std::uint16_t extras = 0;
    const std::uint16_t* meanings = nullptr;
    TIFFGetFieldDefaulted(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    raster.has_alpha = is_scaled && extras == 1 && meanings[0] != EXTRASAMPLE_UNSPECIFIED &&
                       (raster.channels() == 2 || raster.channels() == 4);
    const std::int64_t colours = raster.channels() - (raster.has_alpha ? 1 : 0);
    for (std::int64_t channel = 0; is_scaled && channel < colours; ++channel) {
        const std::span samples = raster.channel(channel);
        if (format.photometric == PHOTOMETRIC_MINISWHITE) {
            std::ranges::transform(samples, samples.begin(),
                                   [&](float sample) { return raster.white - sample; });
        }
        if (raster.has_alpha && meanings[0] == EXTRASAMPLE_ASSOCALPHA) {
            std::ranges::transform(samples, raster.channel(colours), samples.begin(),
                                   [&](float sample, float alpha) {
                                       return alpha > 0 ? sample * raster.white / alpha : 0;
                                   });
        }
    }
}

template <class Label>
void write_mask_pages(const TiffFile& file, const Tensor& mask) {
    const auto height = static_cast<std::uint32_t>(mask.shape().at(1));
    const auto width = static_cast<std::uint32_t>(mask.shape().at(2));
    std::vector<Label> page(std::size_t{width} * height);
    for (std::size_t start = 0; start < mask.floats().size(); start += page.size()) {
        std::ranges::transform(mask.floats().subspan(start, page.size()), page.begin(),
                               [](float label) { return static_cast<Label>(label); });
        TIFFSetField(file.get(), TIFFTAG_SOFTWARE, mask_maker);
        TIFFSetField(file.get(), TIFFTAG_IMAGEWIDTH, width);
        TIFFSetField(file.get(), TIFFTAG_IMAGELENGTH, height);
        TIFFSetField(file.get(), TIFFTAG_ROWSPERSTRIP, height);
        TIFFSetField(file.get(), TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * sizeof(Label)));
        TIFFSetField(file.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
        TIFFSetField(file.get(), TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
        const auto size = static_cast<tmsize_t>(page.size() * sizeof(Label));
        if (TIFFWriteEncodedStrip(file.get(), 0, page.data(), size) < 0 ||
            TIFFWriteDirectory(file.get()) == 0) {
            throw std::runtime_error("cannot encode a TIFF");
        }
    }
}

}  // namespace

bool is_tiff(std::string_view start) {
    using namespace std::string_view_literals;
    return std::ranges::count(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                              start.substr(0, 4)) > 0;
}

Raster decode_tiff(std::string bytes, Pages pages) {
    const TiffFile file(std::move(bytes));
    std::vector<toff_t> offsets{TIFFCurrentDirOffset(file.get())};
    PageOrder order;
    if (pages == Pages::volume) {
        offsets = find_pages(file);
        order = PageOrder(file, std::ssize(offsets));
    }
    const PageFormat format(file);
    check_image_size(format.width, format.height);
    const std::int64_t area = format.width * format.height;
    file.check(area > 0 && format.bits > 0);

    Shape shape{order.channels * format.channels(), format.height, format.width};
    if (order.depth > 1) {
        shape.insert(shape.begin() + 1, order.depth);
    }
    const auto compression = file.field<std::uint16_t>(TIFFTAG_COMPRESSION);
    // No compression packs more than this into a byte, so a lying header costs little.
    const Bytes max = std::ssize(file.bytes()) * (compression == COMPRESSION_NONE ? 1 : 65'536);
    if (element_count(shape) / 8 * format.bits / (format.is_plain() ? 1 : 3) > max) {
        reject("is a TIFF that is damaged or cut short: it claims {} samples", to_string(shape));
    }
    Raster raster{.samples = blank_samples(shape),
                  .is_lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG};
    for (std::int64_t page = 0; page < std::ssize(offsets); ++page) {
        file.check(page == 0 || TIFFSetSubDirectory(file.get(), offsets[page]) != 0);
        if (PageFormat(file) != format) {
            reject(
                R"(has pages of different sizes or kinds, which make no volume; "pages": "first" reads only the first)");
        }
        const std::int64_t first =
            order.is_interleaved ? page % order.channels : page / order.depth;
        const std::int64_t slice =
            order.is_interleaved ? page / order.channels : page % order.depth;
        Planes planes;
        for (std::int64_t channel = 0; channel < format.channels(); ++channel) {
            planes.push_back(
                raster.channel(first * format.channels() + channel).subspan(slice * area, area));
        }
        if (format.is_plain()) {
            PageBlocks(file).read(planes);
        } else {
            read_converted_page(file, format, planes);
        }
    }
    if (format.is_plain()) {
        interpret_samples(file, format, raster);
    }
    raster.samples = turned(std::move(raster.samples),
                            upright_turn(file.field<std::uint16_t>(TIFFTAG_ORIENTATION)));
    return raster;
}

bool is_tiff_stack(std::string bytes) {
    const TiffFile file(std::move(bytes));
    return PageOrder(file, std::ssize(find_pages(file))).depth > 1;
}

std::string format_tiff_mask(const Tensor& mask) {
    const TiffFile file;
    if (const float highest = std::ranges::max(mask.floats()); highest > 65'535) {
        write_mask_pages<std::uint32_t>(file, mask);
    } else if (highest > 255) {
        write_mask_pages<std::uint16_t>(file, mask);
    } else {
        write_mask_pages<std::uint8_t>(file, mask);
    }
    return file.bytes();
}

}  // namespace tidemark
