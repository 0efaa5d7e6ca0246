#include "engine/ir/ops/common.h"

#include <bit>
#include <stdexcept>
#include <string>

namespace tidemark {

std::vector<std::size_t> OperandSet::indices() const {
    std::vector<std::size_t> found;
    for (std::uint64_t left = bits_; left != 0; left &= left - 1) {
        found.push_back(std::countr_zero(left));
    }
    return found;
}

double convolution_flops(const TensorType& weight, const TensorType& y) {
    return 2 * static_cast<double>(weight.elements()) * static_cast<double>(Extent(y.shape).rows());
}

void expect(bool holds, std::string_view requirement) {
    if (!holds) {
        throw std::logic_error("needs " + std::string(requirement));
    }
}

}  // namespace tidemark
