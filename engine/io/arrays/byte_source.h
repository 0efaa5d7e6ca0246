#pragma once

#include <bit>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "engine/support/bytes.h"

namespace tidemark {

// Errors are InputErrors that give the cause but not the path.

/// Fills as much of a buffer as it can, and returns how much that was: 0 at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;
/// Fills a buffer from that offset on. Threads may share it.
using ByteStore = std::function<void(Bytes offset, std::span<char>)>;

/// Unpacks a gzipped file, and passes any other through.
ByteSource open_maybe_gzipped(const std::filesystem::path& file);
std::string gzip(std::string_view content);

ByteStore open_in_place(const std::filesystem::path& file);
/// Copies `count` bytes to a temporary file that goes with the store.
ByteStore spool(const ByteSource& source, Bytes count, std::string_view what);

/// The error mentions `what` if the source ends first. Memory is touched only as bytes really
/// arrive, so a lying header costs nothing.
std::string read_exactly(const ByteSource& source, Bytes count, std::string_view what);

std::size_t unsigned_from(std::string_view bytes, std::endian order);

/// What lies beyond the end is nothing.
std::string_view part_of(std::string_view bytes, std::size_t start,
                         std::size_t size = std::string_view::npos);

[[noreturn]] void reject_short(std::string_view what, Bytes count, Bytes present);

}  // namespace tidemark
