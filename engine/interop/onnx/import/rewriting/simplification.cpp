#include "engine/interop/onnx/import/rewriting/simplification.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/interop/onnx/import/attributes.h"
#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/folding.h"
#include "engine/interop/onnx/import/own_operators.h"

namespace tidemark::interop {

namespace {

void check_single_writers(const OnnxGraph& graph) {
    std::set<std::string_view> written{graph.inputs.front().name};
    for (const OnnxNode& node : graph.nodes) {
        for (const std::string& tensor : node.outputs) {
            if (!tensor.empty() &&
                (graph.constants.contains(tensor) || !written.insert(tensor).second)) {
                reject("node '{}' ({}): it writes '{}', which already has a value", node.name,
                       node.op, tensor);
            }
        }
    }
}

class Simplifier {
public:
    Simplifier(OnnxGraph& graph, Allowance& allowance, const ConstantStore& store)
        : graph_(graph),
          allowance_(allowance),
          store_(store),
          signals_{graph.inputs.front().name} {}

    void run() {
        for (OnnxNode& node : std::exchange(graph_.nodes, {})) {
            std::ranges::for_each(node.inputs, [&](std::string& tensor) { follow_copy(tensor); });
            visit(std::move(node));
        }
        follow_copy(graph_.outputs.front().name);
    }

private:
    void follow_copy(std::string& tensor) const {
        if (const auto found = originals_.find(tensor); found != originals_.end()) {
            tensor = found->second;
        }
    }

    void visit(OnnxNode node) {
        bool is_replaced = false;
        try {
            check_attributes(node);
            is_replaced = node.op == "Split" ? split_up(node) : skip_copy(node) || fold_now(node);
        } catch (const InputError&) {
            is_replaced = false;  // the walk over the graph meets the same fault
        }
        allowance_.check(node);
        if (is_replaced) {
            return;
        }
        if (std::ranges::any_of(valued_inputs(node), [&](const std::string& tensor) {
                return signals_.contains(tensor);
            })) {
            signals_.insert(node.outputs.begin(), node.outputs.end());
        }
        graph_.nodes.push_back(std::move(node));
    }

    bool split_up(const OnnxNode& node) {
        if (node.outputs.size() > 2 * max_axes || node.inputs.size() > 2) {
            return false;
        }
        OnnxNode part{.name = node.name, .op = std::string(own::split), .inputs = node.inputs};
        part.attributes = {{"axis", node.integer("axis", 0)},
                           {"split", list_operand(node, "split", nullptr)},
                           {"num_outputs", node.integer("num_outputs", std::ssize(node.outputs))}};
        for (std::int64_t index = 0; index < std::ssize(node.outputs); ++index) {
            part.attributes["index"] = index;
            part.outputs = {node.outputs[index]};
            if (!part.outputs.front().empty()) {
                visit(part);
            }
        }
        return true;
    }

    /// Signals hold floats, so a cast to those copies too.
    bool skip_copy(const OnnxNode& node) {
        if (node.inputs.empty() || node.outputs.size() != 1 || !signals_.contains(node.inputs[0]) ||
            !(node.op == "Identity" || (node.op == "Cast" && casts_to_float(node, nullptr)))) {
            return false;
        }
        originals_[node.outputs.front()] = node.inputs.front();
        return true;
    }

    bool fold_now(const OnnxNode& node) {
        for (std::size_t index = 0; index < node.inputs.size(); ++index) {
            const std::string& tensor = node.inputs[index];
            const bool gives_type =
                node.op == "CastLike" && index == 1 && signals_.contains(tensor);
            if (!tensor.empty() && !gives_type && !graph_.constants.contains(tensor)) {
                return false;
            }
        }
        if (node.outputs.size() != 1 || find_folding(node.op) == nullptr) {
            return false;
        }
        fold(node, graph_.constants, allowance_, store_);
        return true;
    }

    OnnxGraph& graph_;
    Allowance& allowance_;
    const ConstantStore& store_;
    /// The tensors that depend on the input's values.
    std::set<std::string> signals_;
    /// Of each copy that was skipped.
    std::map<std::string, std::string> originals_;
};

}  // namespace

void simplify(OnnxGraph& graph, Allowance& allowance, const ConstantStore& store) {
    check_single_writers(graph);
    drop_unused(graph);
    Simplifier(graph, allowance, store).run();
    drop_unused(graph);
}

}  // namespace tidemark::interop
