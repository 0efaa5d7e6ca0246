#pragma once

#include "engine/interop/onnx/graph.h"

namespace tidemark::interop {

/// How many more values an import may make or copy, so that a small file cannot fill the memory or
/// take hours.
class Allowance {
public:
    explicit Allowance(const OnnxGraph& graph) {
        for (const auto& [name, constant] : graph.constants) {
            grant(constant);
        }
        for (const OnnxNode& node : graph.nodes) {
            for (const auto& [name, attribute] : node.attributes) {
                if (const auto* constant = std::get_if<Constant>(&attribute)) {
                    grant(*constant);
                }
            }
        }
    }

    void spend(const Shape& shape) { left_ -= element_count(shape); }

    /// Throws an InputError if it has run out with this node.
    void check(const OnnxNode& node) const {
        if (left_ < 0) {
            reject(
                "node '{}' ({}): the constants made up to here are too large: many times the size "
                "of the file",
                node.name, node.op);
        }
    }

private:
    /// A weight may be cast, transposed, reshaped and shared.
    void grant(const Constant& constant) { left_ += 16 * element_count(constant.shape); }

    std::int64_t left_ = std::int64_t{1} << 26;
};

}  // namespace tidemark::interop
