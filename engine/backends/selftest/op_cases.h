#pragma once

#include <string>
#include <vector>

#include "engine/ir/op.h"
#include "engine/ir/tensor.h"

namespace tidemark {

/// One op on particular inputs, which are random, asymmetric and the same every time.
struct OpCase {
    std::string name;
    Op op;
    std::vector<Tensor> inputs;

    Types types() const;
};

/// The one table that every back end is checked on. Each op is in it, on awkward shapes too.
std::vector<OpCase> op_cases();

}  // namespace tidemark
