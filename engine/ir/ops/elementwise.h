#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

enum class Function {
    relu,
    relu6,
    leaky_relu,
    gelu,
    silu,
    sigmoid,
    exp,
    tanh,
    rsqrt,
    gelu_tanh,
    hardswish,
    hardsigmoid,
    log_abs
};

/// gelu_tanh(x) = x * sigmoid(linear * x + cubic * x^3).
constexpr float gelu_tanh_linear = 1.5957691216f;
constexpr float gelu_tanh_cubic = 0.044715f * gelu_tanh_linear;

constexpr float leaky_relu_slope = 0.01f;

/// Whether the derivative can be had from the function's output, which spares keeping its input.
constexpr bool derives_from_output(Function function) {
    return function != Function::gelu && function != Function::silu &&
           function != Function::gelu_tanh && function != Function::hardswish &&
           function != Function::log_abs;
}

/// (x) -> y.
struct Activate {
    static constexpr std::string_view name = "activate";
    static constexpr OpTraits traits{.in_place = {0}, .cheap_to_recompute = true};
    static constexpr auto flops = flops_per_element<>;
    Function function = Function::relu;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    auto operator<=>(const Activate&) const = default;
};

/// (dy, y) -> dx, or (dy, x) -> dx for a function that does not derive from its output.
struct ActivateGrad {
    static constexpr std::string_view name = "activate_grad";
    static constexpr OpTraits traits{.in_place = {0}};
    static constexpr auto flops = flops_per_element<>;
    Function function = Function::relu;

    static Types infer(const Types& in);
    auto operator<=>(const ActivateGrad&) const = default;
};

enum class Operation { add, subtract, multiply, divide };

/// (a, b) -> y, for two tensors of one shape.
struct Arithmetic {
    static constexpr std::string_view name = "arithmetic";
    static constexpr OpTraits traits{.in_place = {0, 1}};
    static constexpr auto flops = flops_per_element<>;
    Operation operation = Operation::add;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    auto operator<=>(const Arithmetic&) const = default;
};

constexpr Arithmetic add{Operation::add};
constexpr Arithmetic subtract{Operation::subtract};
constexpr Arithmetic multiply{Operation::multiply};
constexpr Arithmetic divide{Operation::divide};

/// (x) -> factor * x + offset.
struct Rescale {
    static constexpr std::string_view name = "rescale";
    static constexpr OpTraits traits{.in_place = {0}};
    static constexpr auto flops = flops_per_element<>;
    float factor = 1;
    float offset = 0;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    auto operator<=>(const Rescale&) const = default;
};

/// (x, key) -> x / (1 - rate), or 0 where an element is dropped. The key is two random integers,
/// and the place of x's first sample in its batch, so that a batch has one mask however it is cut.
/// The mask is a pure function of the key, the stream and the element, so a recomputation and the
/// gradient draw it again, and it is never stored.
struct Dropout {
    static constexpr std::string_view name = "dropout";
    static constexpr OpTraits traits{
        .in_place = {0}, .cheap_to_recompute = true, .preserves_range = true};
    static constexpr auto flops = flops_per_element<>;
    static constexpr std::int64_t key_size = 3;
    float rate = 0.5f;
    std::uint64_t stream = 0;

    static Types infer(const Types& in);
    void differentiate(Backward& back) const;
    auto operator<=>(const Dropout&) const = default;
};

/// The definition of a Dropout's mask. Elements are numbered with the channel running fastest.
class DropoutMask {
public:
    constexpr DropoutMask(const Dropout& op, const std::int32_t* key, std::int64_t sample_size)
        : offset_(key[2] * sample_size),
          first_(mix(static_cast<std::uint32_t>(key[0]) ^ static_cast<std::uint32_t>(op.stream))),
          second_(mix(static_cast<std::uint32_t>(key[1]) ^
                      static_cast<std::uint32_t>(op.stream >> 32U))),
          threshold_(static_cast<std::uint32_t>(op.rate * 0x1p24f)),
          gain_(op.rate < 1 ? 1 / (1 - op.rate) : 0) {}

    /// What the element is multiplied by.
    constexpr float operator()(std::int64_t element) const {
        const auto number = static_cast<std::uint64_t>(offset_ + element);
        const std::uint32_t bits = mix(mix(static_cast<std::uint32_t>(number) ^ first_) + second_ +
                                       static_cast<std::uint32_t>(number >> 32U));
        return bits >> 8U >= threshold_ ? gain_ : 0;
    }

private:
    /// MurmurHash3's finaliser.
    static constexpr std::uint32_t mix(std::uint32_t bits) {
        bits = (bits ^ (bits >> 16U)) * 0x85ebca6bU;
        bits = (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
        return bits ^ (bits >> 16U);
    }

    std::int64_t offset_;
    std::uint32_t first_;
    std::uint32_t second_;
    std::uint32_t threshold_;
    float gain_;
};

/// (x) -> x in another type: from float32 to bfloat16, with ties to even, or back.
struct Cast {
    static constexpr std::string_view name = "cast";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;

    DType to = DType::f32;

    /// From a float's bits to a bfloat16's.
    static constexpr std::uint16_t rounded(std::uint32_t bits) {
        const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
        return static_cast<std::uint16_t>(
            (is_nan ? 0x7fc00000U : bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
    }
    Types infer(const Types& in) const;
    auto operator<=>(const Cast&) const = default;
};

/// () -> a tensor with one value throughout.
struct Fill {
    static constexpr std::string_view name = "fill";
    static constexpr OpTraits traits{};
    static constexpr auto flops = flops_per_element<>;
    Shape shape;
    float value = 0;

    Types infer(const Types& in) const;
    static void differentiate(Backward& back);
    auto operator<=>(const Fill&) const = default;
};

}  // namespace tidemark::ops
