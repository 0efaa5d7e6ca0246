#include <cmath>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/sample_sums.h"

namespace tidemark::cpu {

namespace {

/// Both passes end in out = gain * v + tilt * (x - centre) + offset, with these for each channel of
/// each sample. They lie in scratch, after the sums.
struct Coefficients {
    static Bytes scratch_bytes(const Extent& x) {
        return SampleSums::scratch_bytes(x) + bytes_for<float>(4 * x.batch * x.channels);
    }

    Coefficients(const Extent& x, const Operands& operands, std::int64_t sample)
        : gain(reinterpret_cast<float*>(operands.scratch + SampleSums::scratch_bytes(x)) +
               4 * sample * x.channels),
          tilt(gain + x.channels),
          centre(tilt + x.channels),
          offset(centre + x.channels) {}

    void set(std::int64_t c, double new_gain, double new_tilt, double new_centre,
             double new_offset) const {
        gain[c] = static_cast<float>(new_gain);
        tilt[c] = static_cast<float>(new_tilt);
        centre[c] = static_cast<float>(new_centre);
        offset[c] = static_cast<float>(new_offset);
    }

    float* gain;
    float* tilt;
    float* centre;
    float* offset;
};

void apply(const Extent& extent, const Operands& operands, const float* v, const float* x) {
    parallel_for(extent.rows(), extent.channels, [&](std::int64_t row) {
        const Coefficients by(extent, operands, row / extent.positions);
        const std::int64_t at = row * extent.channels;
        float* out = operands.output();
#pragma omp simd
        for (std::int64_t c = 0; c < extent.channels; ++c) {
            out[at + c] =
                by.gain[c] * v[at + c] + by.tilt[c] * (x[at + c] - by.centre[c]) + by.offset[c];
        }
    });
}

/// The sums of v and of v * x.
SampleSums sum_products(const Extent& extent, const Operands& operands, const float* v,
                        const float* x) {
    return {extent, operands.scratch_as<double>(),
            [&](std::int64_t row, double* plain, double* times_x) {
                const std::int64_t at = row * extent.channels;
#pragma omp simd
                for (std::int64_t c = 0; c < extent.channels; ++c) {
                    plain[c] += v[at + c];
                    times_x[c] += double{v[at + c]} * x[at + c];
                }
            }};
}

void normalize(const ops::GroupNorm& op, const Extent& x, const Operands& operands) {
    const SampleSums sums = sum_products(x, operands, operands.input(0), operands.input(0));
    const std::int64_t width = x.channels / op.groups;
    const auto count = static_cast<double>(width * x.positions);
    for (std::int64_t group = 0; group < x.batch * op.groups; ++group) {
        const std::int64_t n = group / op.groups;
        const std::int64_t first = group % op.groups * width;
        const auto mean_of = [&](const double* by_channel) {
            return std::accumulate(by_channel + first, by_channel + first + width, 0.0) / count;
        };
        const double mean = mean_of(sums.first(n));
        const double variance = std::max(mean_of(sums.second(n)) - mean * mean, 0.0);
        operands.output(1)[group] = static_cast<float>(mean);
        operands.output(2)[group] = static_cast<float>(variance);
        const double inverse = 1 / std::sqrt(variance + op.eps);
        for (std::int64_t c = first; c < first + width; ++c) {
            Coefficients(x, operands, n)
                .set(c, 0, operands.input(1)[c] * inverse, mean, operands.input(2)[c]);
        }
    }
    apply(x, operands, operands.input(0), operands.input(0));
}

void differentiate(const ops::GroupNormGrad& op, const Extent& x, const Operands& operands) {
    const SampleSums sums = sum_products(x, operands, operands.input(0), operands.input(1));
    const std::int64_t width = x.channels / op.groups;
    const auto count = static_cast<double>(width * x.positions);
    const float* scale = operands.input(2);
    std::fill_n(operands.output(1), x.channels, 0.0f);
    std::fill_n(operands.output(2), x.channels, 0.0f);
    for (std::int64_t group = 0; group < x.batch * op.groups; ++group) {
        const std::int64_t n = group / op.groups;
        const std::int64_t first = group % op.groups * width;
        const double mean = operands.input(3)[group];
        const double inverse = 1 / std::sqrt(double{operands.input(4)[group]} + op.eps);
        double level = 0;
        double along = 0;
        for (std::int64_t c = first; c < first + width; ++c) {
            const double dshift = sums.first(n)[c];
            const double dscale = (sums.second(n)[c] - mean * dshift) * inverse;
            operands.output(1)[c] += static_cast<float>(dscale);
            operands.output(2)[c] += static_cast<float>(dshift);
            level += scale[c] * dshift / count;
            along += scale[c] * dscale / count;
        }
        for (std::int64_t c = first; c < first + width; ++c) {
            Coefficients(x, operands, n)
                .set(c, scale[c] * inverse, -along * inverse * inverse, mean, -level * inverse);
        }
    }
    apply(x, operands, operands.input(0), operands.input(1));
}

}  // namespace

Kernel choose(const ops::GroupNorm& op, const Request& request) {
    const Extent x(request.in[0].shape);
    return loop_kernel([=](const Operands& operands) { normalize(op, x, operands); },
                       Coefficients::scratch_bytes(x));
}

Kernel choose(const ops::GroupNormGrad& op, const Request& request) {
    const Extent x(request.in[0].shape);
    return loop_kernel([=](const Operands& operands) { differentiate(op, x, operands); },
                       Coefficients::scratch_bytes(x));
}

}  // namespace tidemark::cpu
