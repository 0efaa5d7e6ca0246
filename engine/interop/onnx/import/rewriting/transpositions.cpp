#include "engine/interop/onnx/import/rewriting/transpositions.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "engine/interop/onnx/import/arrangement.h"

namespace tidemark::interop {

namespace {

/// Empty unless the node is a sound Transpose.
Shape order_of(const OnnxNode& node) {
    const auto found = node.attributes.find("perm");
    if (node.op != "Transpose" || node.inputs.size() != 1 || node.attributes.size() != 1 ||
        found == node.attributes.end()) {
        return {};
    }
    const auto* order = std::get_if<Shape>(&found->second);
    return order != nullptr && order->size() <= max_axes &&
                   std::ranges::is_permutation(*order, axes_in_order(order->size()))
               ? *order
               : Shape{};
}

class TranspositionSinker {
public:
    explicit TranspositionSinker(OnnxGraph& graph) : graph_(graph) {}

    void run() {
        for (OnnxNode& node : std::exchange(graph_.nodes, {})) {
            for (std::string& tensor : node.inputs) {
                tensor = original_of(tensor);
            }
            if (node.outputs.size() != 1 || !(cancel(node) || pass(node))) {
                keep(std::move(node));
            }
        }
        graph_.outputs.front().name = original_of(graph_.outputs.front().name);
    }

private:
    struct Transposition {
        std::string input;
        Shape order;
    };

    std::string original_of(const std::string& tensor) const {
        const auto found = originals_.find(tensor);
        return found == originals_.end() ? tensor : found->second;
    }

    void keep(OnnxNode node) {
        if (const Shape order = order_of(node); !order.empty() && !node.outputs.front().empty()) {
            transposed_[node.outputs.front()] = {node.inputs.front(), order};
        }
        graph_.nodes.push_back(std::move(node));
    }

    /// Whether the node undoes the transposition that it reads.
    bool cancel(const OnnxNode& node) {
        const Shape order = order_of(node);
        const auto first = order.empty() ? transposed_.end() : transposed_.find(node.inputs[0]);
        if (first == transposed_.end() || first->second.order.size() != order.size() ||
            !std::ranges::equal(order, axes_in_order(order.size()), {},
                                [&](std::int64_t axis) { return first->second.order[axis]; })) {
            return false;
        }
        originals_[node.outputs.front()] = first->second.input;
        return true;
    }

    /// Whether the node reads only numbers and tensors that are transposed alike, and so now comes
    /// before their transposition.
    bool pass(const OnnxNode& node) {
        constexpr std::array<std::string_view, 8> by_value{"Add", "Clip", "Div",     "Erf",
                                                           "Mul", "Pow",  "Sigmoid", "Tanh"};
        if (std::ranges::count(by_value, node.op) == 0) {
            return false;
        }
        OnnxNode inner = node;
        std::set<Shape> orders;
        for (std::string& tensor : inner.inputs) {
            if (const auto found = transposed_.find(tensor); found != transposed_.end()) {
                orders.insert(found->second.order);
                tensor = found->second.input;
            } else if (!graph_.constants.contains(tensor) ||
                       !graph_.constants.at(tensor).shape.empty()) {
                return false;
            }
        }
        if (orders.size() != 1) {
            return false;
        }
        inner.outputs.front() += " (before its transposition)";
        keep(inner);
        keep({node.name, "Transpose", inner.outputs, node.outputs, {{"perm", *orders.begin()}}});
        return true;
    }

    OnnxGraph& graph_;
    /// By the tensors that they make.
    std::map<std::string, Transposition> transposed_;
    /// Of each tensor that was transposed there and back.
    std::map<std::string, std::string> originals_;
};

}  // namespace

void sink_transpositions(OnnxGraph& graph) {
    TranspositionSinker(graph).run();
    drop_unused(graph);
}

}  // namespace tidemark::interop
