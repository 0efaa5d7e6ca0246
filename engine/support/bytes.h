#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tidemark {

using Bytes = std::int64_t;

constexpr Bytes kibibyte = 1024;
constexpr Bytes mebibyte = 1024 * kibibyte;
constexpr Bytes gibibyte = 1024 * mebibyte;

/// Every buffer starts on a cache line, which also suits the widest vector loads.
constexpr Bytes buffer_alignment = 64;

constexpr Bytes aligned(Bytes size) {
    return (size + buffer_alignment - 1) / buffer_alignment * buffer_alignment;
}

template <class T>
constexpr Bytes bytes_for(std::int64_t count) {
    return count * static_cast<Bytes>(sizeof(T));
}

/// "512 B", "38.4 MiB".
std::string format_bytes(Bytes size);

/// The same, but never less than the size, for a least one that users may type back.
std::string format_bytes_up(Bytes size);

/// Reads "1048576", "96MiB" or "1.5 GB"; empty unless that is a positive size.
std::optional<Bytes> parse_bytes(std::string_view text);

}  // namespace tidemark
