#pragma once

#include <array>
#include <cmath>

#include "engine/ir/ops/common.h"

// A sequence that may be padded has `positions`: integers [N, L] that number a sample's real places
// from 0, and are -1 at its padding. Every sample has a position 0.

namespace tidemark::ops {

/// (ids [N, L]) -> positions. A negative id is padding. Of floats [N, C, ...] it numbers all
/// places. Place j of the output is real if the input's place `first + j * step` is, or lies before
/// the start.
struct Positions {
    static constexpr std::string_view name = "positions";
    static constexpr OpTraits traits{};

    std::int64_t first = 0;
    std::int64_t step = 1;

    /// One sample's definition, from `is_real(place)` to `write(place, position)`.
    template <class IsReal, class Write>
    constexpr void number(std::int64_t count, const IsReal& is_real, const Write& write) const {
        std::int32_t next = 0;
        for (std::int64_t place = 0; place < count; ++place) {
            const std::int64_t source = first + place * step;
            write(place, source < 0 || is_real(source) ? next++ : -1);
        }
        if (next == 0) {
            write(0, 0);
        }
    }

    Types infer(const Types& in) const;
    static double flops(const Types& in, const Types& out);
    auto operator<=>(const Positions&) const = default;
};

/// (positions) -> [N, 1, L]: a weight for each place, which is 0 at padding.
struct PositionMask {
    static constexpr std::string_view name = "position_mask";
    static constexpr OpTraits traits{.cheap_to_recompute = true};
    static constexpr auto flops = flops_per_element<>;

    enum class Kind {
        ones,
        mean,  ///< weights that add up to 1
        one,   ///< 1 at `position` alone
    };

    Kind kind = Kind::ones;
    /// From the end, if it is negative. A sample that is too short gives its nearest.
    std::int32_t position = 0;

    /// One sample's definition, from `read(place)` to `write(place, weight)`.
    template <class Read, class Write>
    constexpr void weigh(std::int64_t count, const Read& read, const Write& write) const {
        std::int32_t real = 0;
        for (std::int64_t place = 0; place < count; ++place) {
            real += read(place) >= 0 ? 1 : 0;
        }
        const std::int32_t wanted = position < 0 ? real + position : position;
        const std::int32_t last = wanted < real ? wanted : real - 1;
        const float weight = kind == Kind::mean ? 1 / static_cast<float>(real) : 1;
        for (std::int64_t place = 0; place < count; ++place) {
            const bool counts =
                kind == Kind::one ? read(place) == (last > 0 ? last : 0) : read(place) >= 0;
            write(place, counts ? weight : 0);
        }
    }

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const PositionMask&) const = default;
};

/// (ids [N, L], table [V, C]) -> [N, C, L]. An id outside the table gives zeros.
struct Embedding {
    static constexpr std::string_view name = "embedding";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    static Types infer(const Types& in);
    static void differentiate(Backward& back);
    auto operator<=>(const Embedding&) const = default;
};

/// (ids, dy) -> dtable.
struct EmbeddingGrad {
    static constexpr std::string_view name = "embedding_grad";
    static constexpr OpTraits traits{.batch_reductions = {0}};
    static constexpr auto flops = flops_per_element<>;

    std::int64_t rows = 0;

    Types infer(const Types& in) const;
    auto operator<=>(const EmbeddingGrad&) const = default;
};

/// (x [N, C, ...], positions) -> y: rotary position embedding. In each head, channel i of the first
/// half and of the second are turned together, by an angle of position * frequency(i).
struct RoPE {
    static constexpr std::string_view name = "rope";
    static constexpr OpTraits traits{.in_place = {0}};
    static constexpr auto flops = flops_per_element<3>;

    std::int64_t head_size = 2;
    float base = 10'000;
    /// -1 turns back.
    float direction = 1;
    /// Stretches the wavelengths. If these two are not 0, it leaves those below the first as they
    /// are, and sets in gradually up to the second, as in Llama 3.
    float factor = 1;
    std::array<float, 2> wavelengths{};

    /// In float32, as published models have it.
    float frequency(std::int64_t pair) const;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const RoPE&) const = default;
};

/// (cache [N, C, M], x [N, C, L], positions): writes each real place of x to its position in the
/// cache.
struct CacheUpdate {
    static constexpr std::string_view name = "cache_update";
    static constexpr OpTraits traits{};

    static Types infer(const Types& in);
    static double flops(const Types& in, const Types& out);
    auto operator<=>(const CacheUpdate&) const = default;
};

/// The type of the positions of such a tensor, with its spatial axes as one.
TensorType positions_for(const Shape& shape);

}  // namespace tidemark::ops
