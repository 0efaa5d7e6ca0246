#pragma once

#include <functional>
#include <string>

#include "engine/support/random_access_file.h"

// A JSON parser holds each string whole, and a list of samples in base64 can be larger than memory.
// Errors are a RandomAccessFile's.

namespace tidemark {

/// A part of a file, with a short reference in the place of each very long string of base64.
std::string read_abridged_json(const RandomAccessFile& file, Bytes offset, Bytes size);

/// Hands over one of its strings: as it is or, if it was abridged, in chunks of that size.
void read_in_full(std::string_view string, const RandomAccessFile& file, Bytes chunk_size,
                  const std::function<void(std::string_view)>& take);

}  // namespace tidemark
