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

std::string constants_of(const Snapshot& snapshot) {
    const DataDescription& description = snapshot.description;
    std::string text = fmt::format("NAME = {}\nINPUT_SHAPE = {}\n",
                                   string_literal(snapshot.model.name), tuple_of(snapshot.input));
    text += constant_of("CLASSES", description.classes, string_literal);
    if (const auto& [mean, deviation] = description.normalization; !mean.empty()) {
        text += numbers_of("MEAN", mean) + numbers_of("STD", deviation);
    }
    if (const auto& [mean, deviation] = description.target_normalization;
        snapshot.answer.scales_back()) {
        text += numbers_of("TARGET_MEAN", mean) + numbers_of("TARGET_STD", deviation);
    }
    if (!description.columns.empty()) {
        text += table_constants(description) + numbers_of("FILL", fills_of(description.columns));
    }
    return text;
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

void prepare_first(ClassCode& code, const DataDescription& description, std::size_t rank) {
    const bool is_wide = needs_doubles(description.normalization);
    ClassCode first;
    if (!description.columns.empty()) {
        first.layers.push_back(buffer_of("input_fill", "FILL", rank, is_wide));
        first.statements.emplace_back("x = torch.where(x.isnan(), self.input_fill, x)");
    }
    if (!description.normalization.mean.empty()) {
        first.layers.push_back(buffer_of("input_mean", "MEAN", rank, is_wide));
        first.layers.push_back(buffer_of("input_std", "STD", rank, is_wide));
        first.statements.emplace_back(is_wide
                                          ? "x = ((x - self.input_mean) / self.input_std).float()"
                                          : "x = (x - self.input_mean) / self.input_std");
    }
    code.layers.insert(code.layers.begin(), first.layers.begin(), first.layers.end());
    code.statements.insert(code.statements.begin(), first.statements.begin(),
                           first.statements.end());
}

void answer_last(ClassCode& code, const Postprocessor& answer, std::size_t rank) {
    std::string y = "x";
    if (answer.scales_back()) {
        code.layers.push_back(buffer_of("target_mean", "TARGET_MEAN", rank));
        code.layers.push_back(buffer_of("target_std", "TARGET_STD", rank));
        y = "torch.addcmul(self.target_mean, x, self.target_std)";
    } else if (answer.output_format.link != Link::identity) {
        y = answer.output_format.link == Link::softmax ? "x.softmax(1)" : "x.sigmoid()";
    }
    y += answer.output_format.channels_last ? ".movedim(1, -1)" : "";
    if (y != "x") {
        code.layers.emplace_back("self.raw_output = False  # True gives what the loss takes");
        code.statements.back().replace(0, std::string_view("return").size(), "x =");
        code.statements.push_back("return x if self.raw_output else " + y);
    }
}

std::string batched(const Shape& sample) {
    return "[N, " + to_string(sample).substr(1);
}

}  // namespace

std::string format_model_source(const Snapshot& snapshot) {
    const Graph& graph = snapshot.model.graph;
    ModuleWriter writer;
    RepeatCode network = writer.write_list(
        graph, std::ranges::find(graph.nodes, "output", &Node::type)->sources.front(), "",
        snapshot.input);
    prepare_first(network.code, snapshot.description, snapshot.input.size());
    answer_last(network.code, snapshot.answer, network.output.size());

    Imports imports;
    std::vector<std::string> parts;
    for (const std::string& helper : writer.helpers()) {
        parts.emplace_back(imports.take_from(script(helper)));
    }
    parts.insert(parts.end(), writer.classes().begin(), writer.classes().end());
    parts.push_back(
        format_class("Network",
                     fmt::format("From {} to {}.", batched(network.input),
                                 batched(snapshot.answer.output_format.shape_for(network.output))),
                     network.code));
    if (!snapshot.description.columns.empty()) {
        parts.emplace_back(imports.take_from(script("table.py")));
        parts.push_back(fmt::format(R"python(def encode(table: Any) -> Tensor:
    """The network's input for a CSV file or a DataFrame."""
    return torch.tensor(encode_rows(table, COLUMNS), dtype=torch.float{})
)python",
                                    snapshot.takes_doubles() ? 64 : 32));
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
        table_constants(snapshot.description), helpers, snapshot.takes_doubles() ? 64 : 32);
}

}  // namespace tidemark::interop
