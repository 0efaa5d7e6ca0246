#include "engine/io/images/jpeg.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <memory>

#include <jpeglib.h>
#include <turbojpeg.h>

#include "engine/io/arrays/array.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

/// Cameras and editors write such quirks into files whose image is whole.
bool is_harmless(std::string_view warning, std::string_view file) {
    const auto says = [&](std::string_view words) {
        return warning.find(words) != std::string_view::npos;
    };
    const std::size_t end = file.rfind("\xff\xd9");
    if (end == std::string_view::npos) {
        return false;
    }
    if (says("extraneous bytes before marker 0xd9")) {
        // Zeros are padding. Anything else is left over because the decoder lost its place.
        std::size_t count = 0;
        const std::string_view number = warning.substr(warning.find_first_of("0123456789"));
        std::from_chars(number.begin(), number.end(), count);
        return count <= end &&
               file.substr(end - count, count).find_first_not_of('\0') == std::string_view::npos;
    }
    const bool is_before_a_restart = says("marker 0xd") && warning.back() <= '7';
    return (says("extraneous bytes") && !is_before_a_restart) || says("JFIF revision") ||
           says("Adobe color transform") || says("Invalid SOS parameters");
}

std::string message_of(j_common_ptr decoder) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    decoder->err->format_message(decoder, text.data());
    return text.data();
}

[[noreturn]] void reject_damage(j_common_ptr decoder) {
    reject("is a JPEG that is damaged or cut short: {}", message_of(decoder));
}

/// TurboJPEG tells only its first warning, so a harmless one would hide damage further on.
void check_every_warning(std::string_view file) {
    jpeg_error_mgr errors{};
    jpeg_decompress_struct decoder{.err = jpeg_std_error(&errors), .client_data = &file};
    errors.error_exit = reject_damage;
    errors.emit_message = [](j_common_ptr from, int level) {
        if (level < 0 &&
            !is_harmless(message_of(from), *static_cast<std::string_view*>(from->client_data))) {
            reject_damage(from);
        }
    };
    jpeg_create_decompress(&decoder);
    const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(
        &decoder, jpeg_destroy_decompress);
    jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_read_header(&decoder, TRUE);
    jpeg_read_coefficients(&decoder);
}

Raster jpeg_planes(const unsigned char* pixels, int components, const Shape& size) {
    Raster raster{.samples = blank_samples(with_batch(std::min(components, 3), size)),
                  .is_lossy = true};
    for (std::int64_t channel = 0; channel < raster.channels(); ++channel) {
        const unsigned char* pixel = pixels;
        for (float& sample : raster.channel(channel)) {
            // Inks are stored inverted.
            const int level = components == 4 ? pixel[channel] * pixel[3] / 255 : pixel[channel];
            sample = static_cast<float>(level);
            pixel += components;
        }
    }
    return raster;
}

}  // namespace

Raster decode_jpeg(std::string_view bytes, std::int64_t min_side) {
    const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
    if (!decoder) {
        throw std::bad_alloc();
    }
    const auto* const data = reinterpret_cast<const unsigned char*>(bytes.data());
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colours = 0;
    // This fails for unusual subsampling too, so decoding is left to judge the file.
    tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &subsampling, &colours);
    if (width <= 0 || height <= 0) {
        reject("is a JPEG that is damaged or cut short: {}", tjGetErrorStr2(decoder.get()));
    }
    check_image_size(width, height);

    // The decoder halves for next to nothing. Twice the final size is left for our own filter.
    int factor = 1;
    while (min_side > 0 && factor < 8 && std::min(width, height) >= 4 * min_side * factor) {
        factor *= 2;
    }
    const int columns = (width + factor - 1) / factor;
    const int rows = (height + factor - 1) / factor;
    int format = colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
    if (colours == TJCS_CMYK || colours == TJCS_YCCK) {
        format = TJPF_CMYK;
    }
    const Bytes size = Bytes{columns} * rows * tjPixelSize[format];
    check_room(size, "decoding it");
    std::vector<unsigned char> pixels(size);
    const auto decodes = [&](int flags) {
        return tjDecompress2(decoder.get(), data, bytes.size(), pixels.data(), columns, 0, rows,
                             format, flags | TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS) == 0;
    };
    if (!decodes(TJFLAG_STOPONWARNING)) {
        const std::string warning = tjGetErrorStr2(decoder.get());
        // A fatal error further on would replace the message.
        if (!is_harmless(warning, bytes) ||
            (!decodes(0) && tjGetErrorStr2(decoder.get()) != warning)) {
            reject("is a JPEG that is damaged or cut short: {}", warning);
        }
        check_every_warning(bytes);
    }
    Raster raster = jpeg_planes(pixels.data(), tjPixelSize[format], {rows, columns});
    if (factor > 1) {
        raster.full_size = {height, width};
    }
    return raster;
}

}  // namespace tidemark
