#include "engine/interop/onnx/import/idioms.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tidemark::interop {

namespace {

class IdiomFinder {
public:
    explicit IdiomFinder(OnnxGraph& graph) : graph_(graph) {}

    void run() {
        for (OnnxNode& node : graph_.nodes) {
            if (node.outputs.empty() || (node.op != "Constant" && !node.attributes.empty())) {
                continue;  // no idiom has attributes, and none may be lost in one
            }
            if (node.op == "Constant" && node.attributes.contains("value")) {
                if (const auto* value = std::get_if<Constant>(&node.attributes.at("value"))) {
                    graph_.constants[node.outputs.front()] = *value;
                }
            }
            if (node.inputs.size() == 2 && node.op == "Mul") {
                condense_product(node);
            } else if (node.inputs.size() == 2 && node.op == "Div") {
                condense_normalization(node);
            } else if (node.inputs.size() == 3 && node.op == "Where") {
                skip_filling(node);
            }
            writers_[node.outputs.front()] = &node;
        }
    }

private:
    /// The inputs of the tensor's writer, if that is this operator with that many. Else none.
    std::vector<std::string> operands(const std::string& tensor, std::string_view op,
                                      std::size_t count) const {
        const auto found = writers_.find(tensor);
        return found != writers_.end() && found->second->op == op &&
                       found->second->inputs.size() == count
                   ? found->second->inputs
                   : std::vector<std::string>{};
    }

    const Constant* constant(const std::string& tensor) const {
        const auto found = graph_.constants.find(tensor);
        return found == graph_.constants.end() ? nullptr : &found->second;
    }

    bool is_number(const std::string& tensor, float number) const {
        const Constant* found = constant(tensor);
        return found != nullptr && element_count(found->shape) == 1 &&
               std::abs(found->floats().front() - number) < 1e-6f;
    }

    /// The other one of two operands, if one is that number. Else empty.
    std::string beside(const std::vector<std::string>& pair, float number) const {
        if (pair.empty() || !(is_number(pair[0], number) || is_number(pair[1], number))) {
            return {};
        }
        return is_number(pair[0], number) ? pair[1] : pair[0];
    }

    /// Whether the tensor is 1 + Erf(x / sqrt(2)).
    bool is_gelu_gate(const std::string& tensor, const std::string& x) const {
        const auto erf = operands(beside(operands(tensor, "Add", 2), 1), "Erf", 1);
        const auto quotient = erf.empty() ? erf : operands(erf[0], "Div", 2);
        return !quotient.empty() && quotient[0] == x &&
               is_number(quotient[1], std::numbers::sqrt2_v<float>);
    }

    /// GELU is the product of x, its gate and a half, in any order.
    std::string find_gelu_input(const std::string& factor, const std::string& product) const {
        std::vector<std::string> factors = operands(product, "Mul", 2);
        factors.push_back(factor);
        std::erase_if(factors, [&](const std::string& tensor) { return is_number(tensor, 0.5f); });
        if (factors.size() != 2 || operands(product, "Mul", 2).empty()) {
            return {};
        }
        if (is_gelu_gate(factors[0], factors[1])) {
            return factors[1];
        }
        return is_gelu_gate(factors[1], factors[0]) ? factors[0] : "";
    }

    void condense_product(OnnxNode& node) const {
        for (const std::size_t first : {0, 1}) {
            const std::string a = node.inputs[first];
            const std::string b = node.inputs[1 - first];
            const bool is_silu = operands(b, "Sigmoid", 1) == std::vector{a};
            if (const std::string x = is_silu ? a : find_gelu_input(a, b); !x.empty()) {
                node.op = is_silu ? silu_operator : "Gelu";
                node.inputs = {x};
                return;
            }
        }
    }

    /// A table model fills in for NaN in its input, which no array that Tidemark takes can hold.
    void skip_filling(OnnxNode& node) const {
        const std::string x = node.inputs[2];
        const std::string& input = graph_.inputs.front().name;
        const auto normalized = operands(x, "BatchNormalization", 5);
        if (operands(node.inputs[0], "IsNaN", 1) == std::vector{x} &&
            (x == input || (!normalized.empty() && normalized[0] == input))) {
            node.op = "Identity";
            node.inputs = {x};
        }
    }

    /// A value for each of the input's channels, if the tensor is such a constant. Else none.
    std::vector<float> channel_values(const std::string& tensor) const {
        const std::vector<OnnxAxis>& axes = graph_.inputs.front().axes;
        const Constant* found = constant(tensor);
        if (found == nullptr || axes.size() < 2 || !std::holds_alternative<std::int64_t>(axes[1])) {
            return {};
        }
        Shape by_channel(axes.size() - 1, 1);
        by_channel.front() = std::get<std::int64_t>(axes[1]);
        return found->shape == by_channel || found->shape == with_batch(1, by_channel)
                   ? found->floats()
                   : std::vector<float>{};
    }

    // A batch norm subtracts before it scales, so a large mean costs no digits, and in fine-tuning
    // its statistics follow the new data.
    void condense_normalization(OnnxNode& node) {
        const auto difference = operands(node.inputs[0], "Sub", 2);
        if (difference.empty() || difference[0] != graph_.inputs.front().name) {
            return;
        }
        const std::vector<float> mean = channel_values(difference[1]);
        const std::vector<float> deviation = channel_values(node.inputs[1]);
        if (mean.empty() || deviation.empty()) {
            return;
        }
        constexpr double default_epsilon = 1e-5;
        std::vector<float> scale;
        std::vector<float> variance;
        for (const double value : deviation) {
            variance.push_back(static_cast<float>(value * value));
            scale.push_back(
                static_cast<float>(std::sqrt(variance.back() + default_epsilon) / value));
        }
        node.op = "BatchNormalization";
        node.opset = newest_opset;
        node.inputs = {difference[0]};
        for (const std::vector<float>& values :
             {scale, std::vector<float>(mean.size()), mean, variance}) {
            node.inputs.push_back(
                fmt::format("{} (operand {})", node.outputs.front(), node.inputs.size()));
            graph_.constants[node.inputs.back()] = {{std::ssize(values)}, values};
        }
    }

    OnnxGraph& graph_;
    std::map<std::string, const OnnxNode*> writers_;
};

}  // namespace

void condense_idioms(OnnxGraph& graph) {
    IdiomFinder(graph).run();
    drop_unused(graph);
}

}  // namespace tidemark::interop
