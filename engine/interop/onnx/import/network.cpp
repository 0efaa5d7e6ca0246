#include "engine/interop/onnx/import/network.h"

#include <algorithm>
#include <set>

#include "engine/compiler/compile.h"
#include "engine/interop/onnx/import/attributes.h"
#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/folding.h"
#include "engine/interop/onnx/import/naming.h"
#include "engine/interop/onnx/import/operators/operators.h"
#include "engine/interop/onnx/import/ports.h"
#include "engine/interop/onnx/import/rewriting/idioms.h"
#include "engine/interop/onnx/import/rewriting/simplification.h"
#include "engine/interop/onnx/import/rewriting/transpositions.h"
#include "engine/model/image_settings.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/runtime/weights.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// Empty unless the metadata has such a list under that key: other tools may use it otherwise.
template <class List>
List listed_in_metadata(const OnnxGraph& graph, std::string_view key, List (*read)(const Json&)) {
    const auto found = graph.metadata.find(key);
    try {
        return read(found == graph.metadata.end() ? Json::array() : parse_json(found->second));
    } catch (const std::exception&) {
        return {};
    }
}

std::vector<std::string> texts_from(const Json& list) {
    return list.get<std::vector<std::string>>();
}

Properties preparation_from(const Json& json) {
    Properties stated = parse_section(json, data_section());
    std::erase_if(stated, [](const auto& setting) {
        return find_spec(preparation_specs(), setting.first) == nullptr;
    });
    return stated;
}

/// Goes on past a node that it cannot import, to find all the others that it can judge.
class GraphWalk {
public:
    GraphWalk(OnnxGraph& graph, const Shape& input, Allowance& allowance,
              const ConstantStore& store)
        : graph_(graph), allowance_(allowance), store_(store), model_(allowance, store) {
        known_.batch = input.front();
        known_.constants = std::move(graph.constants);
        ++readers_[graph.outputs.front().name];
        for (const OnnxNode& node : graph.nodes) {
            for (const std::string& tensor : valued_inputs(node)) {
                ++readers_[tensor];
            }
        }
        const std::string& name = graph.inputs.front().name;
        known_.signals[name] = import_input(model_, graph, input);
    }

    std::vector<Layer> run() && {
        for (const OnnxNode& node : graph_.nodes) {
            try {
                visit(node);
            } catch (const InputError& error) {
                faults_.push_back(
                    fmt::format("node '{}' ({}): {}", node.name, node.op, error.what()));
                ++faulty_ops_[node.op];
                lose_outputs(node);
            }
            allowance_.check(node);
        }
        if (!faults_.empty()) {
            throw InputError(describe_faults());
        }
        const auto result = known_.signals.find(graph_.outputs.front().name);
        if (result == known_.signals.end()) {
            reject("its output '{}' does not depend on its input", graph_.outputs.front().name);
        }
        return import_output(std::move(model_), result->second);
    }

private:
    /// Where the nodes are too many to list, no operator is left unnamed.
    std::string describe_faults() const {
        constexpr std::size_t max_lines = 50;
        std::string text = joined_at_most(faults_, max_lines, "\n");
        if (faults_.size() > max_lines) {
            std::vector<std::string> counts;
            counts.reserve(faulty_ops_.size());
            for (const auto& [op, count] : faulty_ops_) {
                counts.push_back(fmt::format("{} ({})", op, format_count(count)));
            }
            text += "\nin all, these operators: " + joined_at_most(counts, 4 * max_lines, ", ");
        }
        return text;
    }

    bool gives_signal(const OnnxNode& node) const {
        return std::ranges::any_of(valued_inputs(node), [&](const std::string& tensor) {
            return known_.signals.contains(tensor) || lost_signals_.contains(tensor);
        });
    }

    void lose_outputs(const OnnxNode& node) {
        for (const std::string& tensor : node.outputs) {
            if (!tensor.empty()) {
                (gives_signal(node) ? lost_signals_ : lost_constants_).insert(tensor);
            }
        }
    }

    /// False if one comes from a node that could not be imported.
    bool has_inputs(const OnnxNode& node) const {
        bool has_all = true;
        for (const std::string& tensor : node.inputs) {
            if (lost_signals_.contains(tensor) || lost_constants_.contains(tensor)) {
                has_all = false;
            } else if (!tensor.empty() && !known_.signals.contains(tensor) &&
                       !known_.constants.contains(tensor)) {
                reject("it reads '{}', which is no tensor of numbers that comes before it", tensor);
            }
        }
        return has_all;
    }

    void visit(const OnnxNode& node) {
        const bool is_live = gives_signal(node);
        if (is_live ? find_operator(node.op) == nullptr : find_folding(node.op) == nullptr) {
            reject("Tidemark has no such operator");
        }
        check_attributes(node);
        if (std::any_of(node.outputs.begin() + 1, node.outputs.end(),
                        [&](const std::string& tensor) {
                            return !tensor.empty() && readers_[tensor] > 0;
                        })) {
            reject("only its first output can be imported");
        }
        if (!has_inputs(node)) {
            lose_outputs(node);
            return;
        }

        const NodeView view{node, known_, model_};
        const std::string& output = node.outputs.front();
        if (is_live) {
            spend_on_inputs(node, known_.constants, allowance_);
            Signal y = find_operator(node.op)(view);
            y.source.exclusive = y.source.exclusive && readers_[output] <= 1;
            known_.signals[output] = std::move(y);
        } else if (node.op == "Shape" && view.is_signal(0)) {
            known_.constants[output] = shape_of(node, view.signal().shape());
        } else {
            fold(node, known_.constants, allowance_, store_);
        }
    }

    const OnnxGraph& graph_;
    Allowance& allowance_;
    const ConstantStore& store_;
    ModelBuilder model_;
    KnownTensors known_;
    /// How many nodes read each tensor's values.
    std::map<std::string, int> readers_;
    std::set<std::string> lost_signals_;
    std::set<std::string> lost_constants_;
    std::vector<std::string> faults_;
    std::map<std::string, std::int64_t> faulty_ops_;
};

}  // namespace

ImportedNetwork from_onnx(OnnxGraph graph, const Shape& input, const ConstantStore& store) {
    check_ports(graph);
    const Shape shape =
        find_input_shape(graph, input, listed_in_metadata(graph, input_shape_key, counts_from));
    Allowance allowance(graph);
    simplify(graph, allowance, store);
    condense_idioms(graph, allowance);
    // Moving transpositions brings some idioms to light, and would have broken others up.
    sink_transpositions(graph);
    condense_idioms(graph, allowance);
    std::vector<Layer> layers = GraphWalk(graph, shape, allowance, store).run();

    ImportedNetwork network{.classes = listed_in_metadata(graph, classes_key, texts_from),
                            .is_own_export = graph.metadata.contains(input_shape_key)};
    Model& model = network.model;
    model.graph = write_graph(std::move(layers), network.weights);
    for (const auto& [name, weight] : network.weights) {
        if (!is_finite(weight.tensor())) {
            reject("the weight '{}' holds NaN or infinity", name);
        }
    }
    // Outputs that an activation has squashed are no logits.
    if (Properties& output = model.graph.nodes.back().properties;
        !output.contains("probabilities") && has_errors(analyze(model, nullptr).diagnostics)) {
        output["loss"] = "mse";
    }
    model.data = listed_in_metadata(graph, preparation_key, preparation_from);
    return network;
}

}  // namespace tidemark::interop
