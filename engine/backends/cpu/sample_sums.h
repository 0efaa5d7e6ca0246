#pragma once

#include "engine/backends/cpu/parallel.h"

namespace tidemark::cpu {

/// Two sums for each channel of each sample, over its positions. They are kept in scratch.
class SampleSums {
public:
    static Bytes scratch_bytes(const Extent& x) {
        return bytes_for<double>(x.batch * parts_of(x) * 2 * x.channels);
    }

    /// `add(row, first, second)` adds one position's terms to the two arrays of sums.
    template <class Add>
    SampleSums(const Extent& x, double* scratch, const Add& add)
        : channels_(x.channels), parts_(parts_of(x)), sums_(scratch) {
        const std::int64_t width = 2 * channels_;
        parallel_for(x.batch * parts_, x.positions / parts_ * width, [&](std::int64_t part) {
            double* own = sums_ + part * width;
            std::fill_n(own, width, 0.0);
            const std::int64_t end = (part + 1) * x.positions / parts_;
            for (std::int64_t row = part * x.positions / parts_; row < end; ++row) {
                add(row, own, own + channels_);
            }
        });
        for (std::int64_t part = 0; part < x.batch * parts_; ++part) {
            if (double* total = sums_ + (part - part % parts_) * width; part % parts_ > 0) {
                std::transform(total, total + width, sums_ + part * width, total, std::plus<>{});
            }
        }
    }

    const double* first(std::int64_t sample) const {
        return sums_ + sample * parts_ * 2 * channels_;
    }
    const double* second(std::int64_t sample) const { return first(sample) + channels_; }

private:
    /// A small batch of large samples is cut further, so that all threads have work.
    static std::int64_t parts_of(const Extent& x) {
        return std::min(slice_count(x.positions, x.channels),
                        std::max<std::int64_t>(64 / x.batch, 1));
    }

    std::int64_t channels_;
    std::int64_t parts_;
    double* sums_;
};

}  // namespace tidemark::cpu
