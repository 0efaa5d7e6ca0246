#include "engine/interop/pytorch/model_source.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/data/transforms/scaling.h"
#include "engine/interop/pytorch/module_writer.h"
#include "engine/interop/pytorch/python_text.h"
#include "engine/interop/scripts.h"
#include "engine/model/property_text.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// The imports of all the parts of one file, sorted as isort would.
class Imports {
public:
    /// Takes those of a script, and returns what it defines after them.
    std::string_view take_from(std::string_view text) {
        constexpr std::string_view gap = "\n\n\n";
        const std::size_t end = text.find(gap);
        for (std::string_view head = text.substr(0, end + 1); !head.empty();) {
            const std::string_view line = head.substr(0, head.find('\n'));
            head.remove_prefix(line.size() + 1);
            if (line.starts_with("import ") || line.starts_with("from ")) {
                add(line);
            }
        }
        return text.substr(end + gap.size());
    }

    void add(std::string_view line) {
        const bool is_library =
            line.find("torch") != std::string_view::npos || line.starts_with("import numpy");
        (is_library ? libraries_ : standard_).emplace(line.starts_with("from"), line);
    }

    std::string text() const {
        const auto line_of = [](const auto& entry) { return entry.second + "\n"; };
        return joined(standard_, "", line_of) + "\n" + joined(libraries_, "", line_of);
    }

private:
    std::set<std::pair<bool, std::string>> standard_;
    std::set<std::pair<bool, std::string>> libraries_;
};

template <class Item, class Describe>
std::string constant_of(std::string_view name, const std::vector<Item>& items,
                        const Describe& describe) {
    std::vector<std::string> texts(items.size());
    std::ranges::transform(items, texts.begin(), describe);
    return list_constant(name, texts);
}

std::string numbers_of(std::string_view name, const std::vector<double>& values) {
    return constant_of(name, values, [](double value) { return fmt::format("{:#}", value); });
}

/// What table.py reads. JSON without true, false or null is Python.
std::string table_constants(const DataDescription& description) {
    const Json described = describe_as_json(description);
    std::vector<std::string> columns;
    for (const Json& column : described.at("columns")) {
        columns.push_back(one_line(column) + ",");
    }
    return fmt::format(
        "TARGET = {}\nCOLUMNS: list[dict[str, Any]] = [\n{}]\n",
        description.target_columns.size() > 1
            ? to_json_text(target_names(description.target_columns))
            : string_literal(joined(description.target_columns, "", std::mem_fn(&Column::name))),
        indented(columns, 1));
}

/// What ends the names of a port's constants and buffers: nothing, or its number if there are
/// several.
std::string suffix_of(std::size_t place, std::size_t count) {
    return count == 1 ? "" : fmt::format("_{}", place + 1);
}

std::string constants_of(const Snapshot& snapshot) {
    std::string text = fmt::format("NAME = {}\n", string_literal(snapshot.model.name));
    for (std::size_t place = 0; place < snapshot.inputs.size(); ++place) {
        const std::string suffix = suffix_of(place, snapshot.inputs.size());
        const DataDescription& description = snapshot.inputs[place].description;
        text += fmt::format("INPUT_SHAPE{} = {}\n", suffix,
                            tuple_of(snapshot.inputs[place].type.shape));
        if (const auto& [mean, deviation] = description.normalization; !mean.empty()) {
            text += numbers_of("MEAN" + suffix, mean) + numbers_of("STD" + suffix, deviation);
        }
        if (!description.columns.empty()) {
            text += numbers_of("FILL" + suffix, fills_of(description.columns));
        }
    }
    for (std::size_t place = 0; place < snapshot.outputs.size(); ++place) {
        const std::string suffix = suffix_of(place, snapshot.outputs.size());
        const Postprocessor& answer = snapshot.outputs[place].answer;
        text += constant_of("CLASSES" + suffix, answer.classes, string_literal);
        if (const auto& [mean, deviation] = answer.target_normalization; answer.scales_back()) {
            text += numbers_of("TARGET_MEAN" + suffix, mean) +
                    numbers_of("TARGET_STD" + suffix, deviation);
        }
    }
    if (snapshot.has_several_ports()) {
        const auto name = [](const auto& port) { return string_literal(port.name); };
        text += constant_of("INPUTS", snapshot.inputs, name) +
                constant_of("OUTPUTS", snapshot.outputs, name);
    }
    return snapshot.table_input() == nullptr
               ? text
               : text + table_constants(snapshot.table_input()->description);
}

/// The line that keeps a constant with a number for each channel on the network's device.
std::string buffer_of(std::string_view name, std::string_view constant, std::size_t sample_rank,
                      bool is_wide = false) {
    Shape by_channel(sample_rank, 1);
    by_channel.front() = -1;
    return fmt::format(R"(self.register_buffer("{}", torch.tensor({}{}){}, persistent=False))",
                       name, constant, is_wide ? ", dtype=torch.float64" : "",
                       sample_rank == 1 ? "" : ".view" + tuple_of(by_channel));
}

/// Declares an input of `forward`, and returns it as the network takes it.
Variable prepare_input(ClassCode& code, const InputPort& input, const std::string& x,
                       const std::string& suffix, UniqueNames& locals) {
    const DataDescription& description = input.description;
    const std::size_t rank = input.type.shape.size();
    const bool is_wide = needs_doubles(description.normalization);
    if (!description.columns.empty()) {
        code.layers.push_back(buffer_of("input_fill" + suffix, "FILL" + suffix, rank, is_wide));
        code.statements.push_back(
            fmt::format("{0} = torch.where({0}.isnan(), self.input_fill{1}, {0})", x, suffix));
    }
    if (!description.normalization.mean.empty()) {
        code.layers.push_back(buffer_of("input_mean" + suffix, "MEAN" + suffix, rank, is_wide));
        code.layers.push_back(buffer_of("input_std" + suffix, "STD" + suffix, rank, is_wide));
        const std::string standard =
            fmt::format("({0} - self.input_mean{1}) / self.input_std{1}", x, suffix);
        code.statements.push_back(x + " = " + (is_wide ? "(" + standard + ").float()" : standard));
    }
    Variable variable{x, input.type.shape, input.takes_tokens() ? locals.take("positions") : "",
                      input.takes_tokens()};
    if (input.takes_tokens()) {
        code.statements.push_back(fmt::format("{} = positions_of({})", variable.positions, x));
    }
    return variable;
}

/// The answer for the variable `x`.
std::string write_answer(ClassCode& code, const Postprocessor& answer, const std::string& x,
                         std::size_t rank, const std::string& suffix) {
    std::string y = x;
    if (answer.scales_back()) {
        code.layers.push_back(buffer_of("target_mean" + suffix, "TARGET_MEAN" + suffix, rank));
        code.layers.push_back(buffer_of("target_std" + suffix, "TARGET_STD" + suffix, rank));
        y = fmt::format("torch.addcmul(self.target_mean{1}, {0}, self.target_std{1})", x, suffix);
    } else if (answer.output_format.link != Link::identity) {
        y += answer.output_format.link == Link::softmax ? ".softmax(1)" : ".sigmoid()";
    }
    return answer.output_format.channels_last ? y + ".movedim(1, -1)" : y;
}

void write_return(ClassCode& code, const Snapshot& snapshot, const std::vector<Variable>& results) {
    const bool is_alone = results.size() == 1;
    std::vector<std::string> raw;
    std::vector<std::string> answers;
    answers.reserve(results.size());
    for (std::size_t place = 0; place < results.size(); ++place) {
        answers.push_back(write_answer(code, snapshot.outputs[place].answer,
                                       raw.emplace_back(is_alone ? "x" : results[place].text),
                                       results[place].shape.size(),
                                       suffix_of(place, results.size())));
    }
    code.returns = is_alone ? "Tensor" : "tuple[Tensor, ...]";
    if (raw == answers) {
        code.statements.push_back("return " + joined(results, ", ", std::mem_fn(&Variable::text)));
        return;
    }
    const auto together = [&](const std::vector<std::string>& all) {
        return is_alone ? all.front() : "(" + joined(all, ", ") + ")";
    };
    code.layers.emplace_back("self.raw_output = False  # True gives what the loss takes");
    if (is_alone) {
        code.statements.push_back("x = " + results.front().text);
    }
    code.statements.push_back(
        fmt::format("return {} if self.raw_output else {}", together(raw), together(answers)));
}

std::string batched(const Shape& sample) {
    return "[N, " + to_string(sample).substr(1);
}

std::string format_network(const Snapshot& snapshot, ModuleWriter& writer) {
    const Graph& graph = snapshot.model.graph;
    ClassCode code;
    UniqueNames locals;
    std::map<std::string, Variable> inputs;
    std::vector<std::string> parameters;
    for (const InputPort& input : snapshot.inputs) {
        const std::string name =
            snapshot.inputs.size() == 1 ? "x" : locals.take(variable_name(input.name));
        inputs[input.name] = prepare_input(
            code, input, name, suffix_of(parameters.size(), snapshot.inputs.size()), locals);
        parameters.push_back(name + ": Tensor");
    }
    code.parameters = joined(parameters, ", ");
    std::vector<std::string> sources(snapshot.outputs.size());
    std::ranges::transform(snapshot.outputs, sources.begin(), [&](const OutputPort& output) {
        return graph.find(output.name)->sources.front();
    });
    const std::vector<Variable> results =
        writer.write_nodes(graph, sources, "", inputs, locals, code);
    write_return(code, snapshot, results);
    std::vector<std::string> outputs(results.size());
    std::ranges::transform(snapshot.outputs, results, outputs.begin(),
                           [](const OutputPort& output, const Variable& y) {
                               return batched(output.answer.output_format.shape_for(y.shape));
                           });
    const auto shape_of = [](const InputPort& input) { return batched(input.type.shape); };
    return format_class("Network",
                        fmt::format("From {} to {}.", joined(snapshot.inputs, " and ", shape_of),
                                    joined(outputs, " and ")),
                        code);
}

}  // namespace

std::string format_model_source(const Snapshot& snapshot) {
    ModuleWriter writer;
    const std::string network = format_network(snapshot, writer);
    Imports imports;
    std::vector<std::string> parts;
    for (const std::string& helper : writer.helpers()) {
        parts.emplace_back(imports.take_from(script(helper)));
    }
    parts.insert(parts.end(), writer.classes().begin(), writer.classes().end());
    parts.push_back(network);
    if (const InputPort* table = snapshot.table_input()) {
        parts.emplace_back(imports.take_from(script("table.py")));
        parts.push_back(fmt::format(R"python(def encode(table: Any) -> Tensor:
    """The network's input for a CSV file or a DataFrame."""
    return torch.tensor(encode_rows(table, COLUMNS), dtype=torch.float{})
)python",
                                    table->takes_doubles() ? 64 : 32));
    }
    const std::string body = joined(parts, "\n\n");
    for (const auto& [line, use] :
         {std::pair{"import torch", "torch."}, {"import torch.nn.functional as F", "F."}}) {
        if (body.find(use) != std::string::npos) {
            imports.add(line);
        }
    }
    for (const char* line : {"from pathlib import Path", "from safetensors.torch import load_file",
                             "from torch import Tensor, nn"}) {
        imports.add(line);
    }

    return fmt::format(R"python("""A network from Tidemark. `load()` gives it with its weights."""

{}
{}WEIGHTS = Path(__file__).with_name("weights.safetensors")


{}

def load(weights: Path | str = WEIGHTS) -> Network:
    """In evaluation mode."""
    network = Network()
    network.load_state_dict(load_file(weights))
    return network.eval()
)python",
                       imports.text(), constants_of(snapshot), body);
}

std::string format_table_source(const Snapshot& snapshot) {
    const InputPort* table = snapshot.table_input();
    Imports imports;
    const std::string_view helpers = imports.take_from(script("table.py"));
    imports.add("import numpy as np");
    return fmt::format(
        R"python("""A table from Tidemark. `encode()` makes an ONNX model's input of its rows."""

{}
{}{}

{}

def encode(table: Any) -> Any:
    """The model's input for a CSV file or a DataFrame."""
    return np.array(encode_rows(table, COLUMNS), np.float{})
)python",
        imports.text(), constant_of("CLASSES", snapshot.description.classes, string_literal),
        table_constants(table->description), helpers, table->takes_doubles() ? 64 : 32);
}

}  // namespace tidemark::interop
