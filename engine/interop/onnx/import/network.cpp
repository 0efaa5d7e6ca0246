#include "engine/interop/onnx/import/network.h"

#include <algorithm>
#include <set>
#include <span>

#include "engine/interop/import.h"
#include "engine/interop/onnx/import/attributes.h"
#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/idioms.h"
#include "engine/interop/onnx/import/layouts.h"
#include "engine/interop/onnx/import/operators.h"
#include "engine/model/image_settings.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// Stands for a free batch axis. No layer is likely to have this size, so a reshape that mixes the
/// batch with other axes shows.
constexpr std::int64_t unlikely_batch = 59;
/// Of each value in the file: a weight may be cast, transposed, reshaped and shared.
constexpr std::int64_t copies_allowed = 16;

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

std::string describe_axes(const std::vector<OnnxAxis>& axes) {
    return "[" +
           joined(axes, ", ",
                  [](const OnnxAxis& axis) {
                      const auto* name = std::get_if<std::string>(&axis);
                      if (name == nullptr) {
                          return std::to_string(std::get<std::int64_t>(axis));
                      }
                      return name->empty() ? "?" : *name;
                  }) +
           "]";
}

void check_ports(const OnnxGraph& graph) {
    if (graph.inputs.size() != 1 || graph.outputs.size() != 1) {
        reject("has {} and {}, but a Tidemark model has one of each",
               counted(std::ssize(graph.inputs), "input"),
               counted(std::ssize(graph.outputs), "output"));
    }
    if (!graph.inputs.front().is_float) {
        reject("its input '{}' does not hold floating-point numbers", graph.inputs.front().name);
    }
}

/// With the batch.
Shape find_input_shape(const OnnxGraph& graph, Shape sample) {
    const std::vector<OnnxAxis>& axes = graph.inputs.front().axes;
    const auto is_free = [](const OnnxAxis& axis) {
        return std::holds_alternative<std::string>(axis);
    };
    if (axes.size() == 1) {
        reject("its input is {}, but needs a batch axis and at least one more",
               describe_axes(axes));
    }
    if (sample.empty() && !axes.empty() && std::none_of(axes.begin() + 1, axes.end(), is_free)) {
        std::transform(axes.begin() + 1, axes.end(), std::back_inserter(sample),
                       [](const OnnxAxis& axis) { return std::get<std::int64_t>(axis); });
    } else if (sample.empty()) {
        sample = listed_in_metadata(graph, input_shape_key, counts_from);
    }
    if (sample.empty()) {
        throw InputShapeNeeded(
            fmt::format("its input is {}, which leaves sizes free; give one sample's shape, as in "
                        "--shape 3,224,224",
                        describe_axes(axes)));
    }
    Shape shape =
        with_batch(axes.empty() || is_free(axes.front()) ? unlikely_batch
                                                         : std::get<std::int64_t>(axes.front()),
                   sample);
    if (!axes.empty() &&
        !std::ranges::equal(axes, shape, [&](const OnnxAxis& axis, std::int64_t size) {
            return is_free(axis) || axis == OnnxAxis(size);
        })) {
        reject("its input is {}, which samples of {} do not fit", describe_axes(axes),
               to_string(sample));
    }
    return shape;
}

/// The inputs whose values a node reads, and not only their shape or their type.
std::span<const std::string> valued_inputs(const OnnxNode& node) {
    if (node.op == "Shape") {
        return {};
    }
    return std::span(node.inputs)
        .first(node.op == "CastLike" && !node.inputs.empty() ? 1 : node.inputs.size());
}

/// Goes on past a node that it cannot import, to find all the others that it can judge.
class GraphWalk {
public:
    GraphWalk(OnnxGraph& graph, const Shape& input) : graph_(graph) {
        known_.batch = input.front();
        known_.constants = std::move(graph.constants);
        for (const auto& [name, constant] : known_.constants) {
            allowance_ += copies_allowed * element_count(constant.shape);
        }
        ++readers_[graph.outputs.front().name];
        for (const OnnxNode& node : graph.nodes) {
            for (const auto& [name, attribute] : node.attributes) {
                if (const auto* constant = std::get_if<Constant>(&attribute)) {
                    allowance_ += copies_allowed * element_count(constant->shape);
                }
            }
            for (const std::string& tensor : valued_inputs(node)) {
                ++readers_[tensor];
            }
        }
        Signal x = model_.start(without_batch(input));
        if (takes_channels_last(graph, x.shape.size())) {
            x = model_.with_channels_last(x);
        }
        known_.signals[graph.inputs.front().name] = x;
    }

    std::pair<Model, Weights> run() && {
        for (const OnnxNode& node : graph_.nodes) {
            try {
                visit(node);
            } catch (const InputError& error) {
                faults_.push_back(
                    fmt::format("node '{}' ({}): {}", node.name, node.op, error.what()));
                lose_outputs(node);
            }
            if (allowance_ < 0) {
                reject(
                    "node '{}' ({}): the constants made up to here are many times the size of the "
                    "file",
                    node.name, node.op);
            }
        }
        if (!faults_.empty()) {
            throw InputError(joined_at_most(faults_, 50, "\n"));
        }
        const auto result = known_.signals.find(graph_.outputs.front().name);
        if (result == known_.signals.end()) {
            reject("its output '{}' does not depend on its input", graph_.outputs.front().name);
        }
        return std::move(model_).finish(result->second);
    }

private:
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
        if (std::any_of(node.outputs.begin() + 1, node.outputs.end(),
                        [&](const std::string& tensor) {
                            return !tensor.empty() && readers_[tensor] > 0;
                        })) {
            reject("only its first output can be imported");
        }
        check_attributes(node);
        if (!has_inputs(node)) {
            lose_outputs(node);
            return;
        }

        const NodeView view{node, known_, model_};
        const std::string& output = node.outputs.front();
        if (is_live) {
            for (const std::string& tensor : node.inputs) {
                spend_on(tensor);
            }
            Signal y = import_in_any_layout(node, known_, model_);
            y.exclusive = y.exclusive && readers_[output] <= 1;
            known_.signals[output] = std::move(y);
        } else if (node.op == "Shape" && view.is_signal(0)) {
            known_.constants[output] =
                shape_of(node, with_batch(known_.batch, view.signal().stated_shape()));
        } else {
            std::vector<const Constant*> inputs(node.inputs.size());
            for (std::size_t index = 0; index < inputs.size(); ++index) {
                inputs[index] = view.is_signal(index) ? nullptr : view.optional_constant(index);
            }
            known_.constants[output] = find_folding(node.op)(node, inputs);
            spend_on(output);
        }
    }

    void spend_on(const std::string& tensor) {
        if (const auto found = known_.constants.find(tensor); found != known_.constants.end()) {
            allowance_ -= element_count(found->second.shape);
        }
    }

    const OnnxGraph& graph_;
    ModelBuilder model_;
    KnownTensors known_;
    /// How many nodes read each tensor's values.
    std::map<std::string, int> readers_;
    std::set<std::string> lost_signals_;
    std::set<std::string> lost_constants_;
    std::vector<std::string> faults_;
    /// How many more values may be made or copied, so that a small file cannot fill the memory.
    std::int64_t allowance_ = std::int64_t{1} << 26;
};

}  // namespace

ImportedNetwork from_onnx(OnnxGraph graph, const Shape& input) {
    check_ports(graph);
    const Shape shape = find_input_shape(graph, input);
    condense_idioms(graph);
    auto [model, weights] = GraphWalk(graph, shape).run();
    model.data = listed_in_metadata<Properties>(graph, preparation_key, [](const Json& json) {
        Properties stated = parse_section(json, data_section());
        std::erase_if(stated, [](const auto& setting) {
            return find_spec(preparation_specs(), setting.first) == nullptr;
        });
        return stated;
    });
    return {std::move(model), std::move(weights),
            listed_in_metadata(graph, classes_key, texts_from),
            graph.metadata.contains(input_shape_key)};
}

}  // namespace tidemark::interop
