#pragma once

#include <vector>

namespace tidemark {

/// Between the two nearest values, as NumPy has it. NaN if there are none.
double quantile(std::vector<double> values, double share);

/// 0 if there are none.
template <class Numbers>
double median(const Numbers& numbers) {
    return numbers.empty() ? 0 : quantile({numbers.begin(), numbers.end()}, 0.5);
}

/// The mean of the finite numbers that it is given; NaN without any.
class FiniteMean {
public:
    void add(double value, double weight = 1);
    double value() const;

private:
    double sum_ = 0;
    double weight_ = 0;
};

}  // namespace tidemark
