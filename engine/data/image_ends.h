#pragma once

#include <cstdint>
#include <string_view>

namespace tidemark {

constexpr std::string_view jpeg_magic = "\xff\xd8\xff";

/// Whether an image file ends before its picture does. The decoders of JPEG, BMP and GIF would fill
/// in the rest, and at most warn.
bool is_cut_short(std::string_view bytes, std::int64_t width, std::int64_t height);

}  // namespace tidemark
