#include "engine/support/elements.h"

#include <algorithm>
#include <array>

namespace tidemark {
namespace {

#ifdef __ARM_FP16_FORMAT_IEEE
using Half = __fp16;
#else
using Half = _Float16;
#endif

struct Bfloat16 {
    std::uint16_t bits;

    explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

template <class Stored, class Number>
void decode_as(std::endian order, const char* from, std::span<Number> to) {
    using Nearest = std::conditional_t<std::is_class_v<Stored>, float, Number>;
    for (Number& value : to) {
        std::array<char, sizeof(Stored)> bytes{};
        std::copy_n(from, bytes.size(), bytes.begin());
        from += bytes.size();
        if (order != std::endian::native) {
            std::ranges::reverse(bytes);
        }
        value = static_cast<Nearest>(std::bit_cast<Stored>(bytes));
    }
}

template <class One, class Two, class Four, class Eight, class Number>
void decode_by_width(const Encoding& encoding, const char* from, std::span<Number> to) {
    const std::array readers{decode_as<One, Number>, decode_as<Two, Number>,
                             decode_as<Four, Number>, decode_as<Eight, Number>};
    readers.at(std::countr_zero(static_cast<unsigned>(encoding.width)))(encoding.order, from, to);
}

template <class Number>
void decode_any(const Encoding& encoding, const char* from, std::span<Number> to) {
    switch (encoding.kind) {
    case Encoding::Kind::boolean:
    case Encoding::Kind::unsigned_integer:
        decode_by_width<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(encoding, from,
                                                                                   to);
        break;
    case Encoding::Kind::signed_integer:
        decode_by_width<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(encoding, from, to);
        break;
    case Encoding::Kind::floating:
        // No reader accepts a float of one byte.
        decode_by_width<std::uint8_t, Half, float, double>(encoding, from, to);
        break;
    case Encoding::Kind::brain_floating:
        decode_as<Bfloat16>(encoding.order, from, to);
        break;
    }
}

}  // namespace

void decode(const Encoding& encoding, const char* from, std::span<float> to) {
    decode_any(encoding, from, to);
}

void decode(const Encoding& encoding, const char* from, std::span<double> to) {
    decode_any(encoding, from, to);
}

}  // namespace tidemark
