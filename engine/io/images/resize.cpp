#include "engine/io/images/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/io/images/geometry.h"

namespace tidemark {

namespace {

double triangle(double x) {
    return std::max(1 - x, 0.0);
}

/// Keys's cubic with a = -0.5.
double cubic(double x) {
    if (x < 1) {
        return (1.5 * x - 2.5) * x * x + 1;
    }
    return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

template <class Weight>
struct FilterTaps {
    std::int64_t first = 0;
    std::vector<Weight> weights;
};

template <class Weight>
FilterTaps<Weight> taps_at(std::int64_t place, std::int64_t from, std::int64_t to,
                           Interpolation filter) {
    const double scale = static_cast<double>(from) / static_cast<double>(to);
    const double width = std::max(scale, 1.0);
    const bool is_cubic = filter == Interpolation::bicubic;
    const double reach = is_cubic ? 2 * width : width;
    const double centre = (static_cast<double>(place) + 0.5) * scale;
    if (filter == Interpolation::nearest) {
        return {(2 * place + 1) * from / (2 * to), {1}};
    }
    FilterTaps<Weight> taps{std::max<std::int64_t>(std::llround(centre - reach), 0)};
    for (std::int64_t at = taps.first;
         at < std::min<std::int64_t>(std::llround(centre + reach), from); ++at) {
        const double distance = std::abs(static_cast<double>(at) + 0.5 - centre) / width;
        taps.weights.push_back(
            static_cast<Weight>(is_cubic ? cubic(distance) : triangle(distance)));
    }
    const Weight sum = std::accumulate(taps.weights.begin(), taps.weights.end(), Weight{0});
    for (Weight& weight : taps.weights) {
        weight /= sum;
    }
    return taps;
}

Tensor resize_axis(const Tensor& image, std::size_t axis, std::int64_t length,
                   Interpolation filter) {
    Shape shape = image.shape();
    const std::int64_t old_length = std::exchange(shape[axis], length);
    const std::int64_t inner = element_count(last_axes(shape, shape.size() - axis - 1));
    Tensor result(TensorType{shape});
    const std::int64_t outer = std::ssize(result.floats()) / (length * inner);
    std::vector<FilterTaps<float>> filters;
    filters.reserve(length);
    for (std::int64_t place = 0; place < length; ++place) {
        filters.push_back(taps_at<float>(place, old_length, length, filter));
    }
    float* to = result.floats().data();
    for (std::int64_t line = 0; line < outer; ++line) {
        for (const auto& [first, weights] : filters) {
            const float* from = &image.floats()[(line * old_length + first) * inner];
            if (inner == 1) {
                *to++ = std::inner_product(weights.begin(), weights.end(), from, 0.0f);
                continue;
            }
            for (const float weight : weights) {
                for (std::int64_t index = 0; index < inner; ++index) {
                    to[index] += weight * from[index];
                }
                from += inner;
            }
            to += inner;
        }
    }
    return result;
}

struct FixedFilter {
    FixedFilter(std::int64_t from, std::int64_t to, Interpolation filter, Resizer resizer) {
        std::vector<FilterTaps<double>> exact;
        double heaviest = 0;
        for (std::int64_t place = 0; place < to; ++place) {
            exact.push_back(taps_at<double>(place, from, to, filter));
            heaviest = std::max(heaviest, std::ranges::max(exact.back().weights));
        }
        // torchvision's weights must fit 16 bits.
        while (resizer == Resizer::transformers &&
               std::lround(std::ldexp(heaviest, bits)) > INT16_MAX) {
            --bits;
        }
        for (const auto& [first, weights] : exact) {
            FilterTaps<std::int32_t>& fixed = taps.emplace_back(FilterTaps<std::int32_t>{first});
            for (const double weight : weights) {
                fixed.weights.push_back(
                    static_cast<std::int32_t>(std::lround(std::ldexp(weight, bits))));
            }
        }
    }

    /// Resizes each line, and writes it as a column; so two passes leave a plane upright.
    std::vector<std::uint8_t> apply(std::span<const std::uint8_t> plane, std::size_t lines) const {
        std::vector<std::uint8_t> turned(lines * taps.size());
        for (std::size_t line = 0; line < lines; ++line) {
            const std::span from = plane.subspan(line * (plane.size() / lines));
            for (std::size_t place = 0; place < taps.size(); ++place) {
                const auto& [first, weights] = taps[place];
                const int sum = std::inner_product(weights.begin(), weights.end(),
                                                   from.begin() + first, 1 << (bits - 1));
                turned[place * lines + line] =
                    static_cast<std::uint8_t>(std::clamp(sum >> bits, 0, 255));
            }
        }
        return turned;
    }

    int bits = 22;
    std::vector<FilterTaps<std::int32_t>> taps;
};

std::uint8_t nearest_byte(float value) {
    // Unlike lrint() this is no call, and so can be vectorised.
    return static_cast<std::uint8_t>(
        (static_cast<int>(std::min(std::max(0.0f, value), 1.0f) * 510) + 1) / 2);
}

}  // namespace

Tensor resize(Tensor image, const Shape& size, Interpolation filter) {
    std::size_t axis = image.shape().size() - size.size();
    for (const std::int64_t length : size) {
        if (image.shape()[axis] != length) {
            image = resize_axis(image, axis, length, filter);
        }
        ++axis;
    }
    return image;
}

bool holds_bytes(const Tensor& image) {
    return std::ranges::all_of(image.floats(), [](float value) {
        return std::abs(value * 255 - static_cast<float>(nearest_byte(value))) < 1e-3f;
    });
}

Tensor resize_bytes(const Tensor& image, const Shape& size, Interpolation filter, Resizer resizer) {
    const Shape& shape = image.shape();
    const FixedFilter across(shape[2], size[1], filter, resizer);
    const FixedFilter down(shape[1], size[0], filter, resizer);
    Tensor result(TensorType{with_batch(shape[0], size)});
    std::vector<std::uint8_t> plane(shape[1] * shape[2]);
    float* to = result.floats().data();
    for (std::int64_t channel = 0; channel < shape[0]; ++channel) {
        std::ranges::transform(image.floats().subspan(channel * plane.size(), plane.size()),
                               plane.begin(), nearest_byte);
        for (const std::uint8_t level : down.apply(across.apply(plane, shape[1]), size[1])) {
            *to++ = static_cast<float>(level) / 255;
        }
    }
    return result;
}

}  // namespace tidemark
