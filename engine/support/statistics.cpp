#include "engine/support/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tidemark {

double quantile(std::vector<double> values, double share) {
    if (values.empty()) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
    std::ranges::nth_element(values, below);
    const double above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return std::lerp(*below, above, place - std::floor(place));
}

void FiniteMean::add(double value, double weight) {
    if (std::isfinite(value)) {
        sum_ += weight * value;
        weight_ += weight;
    }
}

double FiniteMean::value() const {
    return weight_ > 0 ? sum_ / weight_ : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace tidemark
