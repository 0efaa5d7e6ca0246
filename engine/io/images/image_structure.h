#pragma once

#include <cstdint>
#include <string_view>

namespace tidemark {

// What an image file's bytes show, and Qt's decoders do not tell.

constexpr std::string_view jpeg_magic = "\xff\xd8\xff";

/// The content of a PNG or WebP file's first chunk of that name; empty if it has none.
std::string_view find_chunk(std::string_view file, std::string_view name);

/// Whether a BMP or GIF file ends before its image does. Their decoders would fill in the rest.
bool is_cut_short(std::string_view bytes, std::int64_t width, std::int64_t height);

/// libpng takes the memory that a chunk claims before it finds that the file has ended.
bool has_overlong_png_chunk(std::string_view file);

}  // namespace tidemark
