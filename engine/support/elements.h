#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace tidemark {

/// How a file stores one number.
struct Encoding {
    enum class Kind { boolean, unsigned_integer, signed_integer, floating, brain_floating };

    Kind kind = Kind::floating;
    /// In bytes: 1, 2, 4 or 8.
    int width = 4;
    std::endian order = std::endian::little;

    bool is_integer() const { return kind != Kind::floating && kind != Kind::brain_floating; }
    /// Whether it can have more digits than float32 keeps.
    bool is_wide() const { return width == 8 || (width == 4 && is_integer()); }
    bool operator==(const Encoding&) const = default;
};

/// Reads as many numbers as `to` holds. `from` need not be aligned.
void decode(const Encoding& encoding, const char* from, std::span<float> to);
void decode(const Encoding& encoding, const char* from, std::span<double> to);

}  // namespace tidemark
