#pragma once

#include <algorithm>

#include "engine/io/safetensors/safetensors.h"

namespace tidemark::interop {

/// Serves a file's rows from tensors that `make(name)` gives whole, one at a time.
inline RowSource whole_tensors(std::function<Tensor(const std::string&)> make) {
    return [make = std::move(make), whole = Tensor()](
               const std::string& name, std::int64_t first_row, Tensor& rows) mutable {
        if (first_row == 0) {
            whole = {};
            whole = make(name);
        }
        const auto first = static_cast<std::size_t>(first_row * sample_of(rows.type()).elements());
        std::ranges::copy(whole.floats().subspan(first, rows.floats().size()),
                          rows.floats().begin());
    };
}

}  // namespace tidemark::interop
