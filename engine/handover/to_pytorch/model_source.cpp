#include "engine/handover/to_pytorch/model_source.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/handover/scripts.h"
#include "engine/handover/to_pytorch/module_writer.h"
#include "engine/handover/to_pytorch/python_text.h"
#include "engine/support/text.h"

namespace tidemark::handover {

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
        const bool is_library = line.find("torch") != std::string_view::npos;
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

std::string constants_of(const Snapshot& snapshot) {
    std::string text = fmt::format("NAME = {}\nINPUT_SHAPE = {}\n",
                                   string_literal(snapshot.model.name), tuple_of(snapshot.input));
    text += constant_of("CLASSES", snapshot.description.classes, string_literal);
    if (const auto& [mean, deviation] = snapshot.description.normalization; !mean.empty()) {
        const auto number = [](double value) { return fmt::format("{:#}", value); };
        text += constant_of("MEAN", mean, number) + constant_of("STD", deviation, number);
    }
    return text;
}

void normalize_first(ClassCode& code, std::size_t sample_rank) {
    Shape by_channel(sample_rank, 1);
    by_channel.front() = -1;
    const auto buffer = [&](std::string_view name, std::string_view constant) {
        return fmt::format(R"(self.register_buffer("{}", torch.tensor({}){}, persistent=False))",
                           name, constant, sample_rank == 1 ? "" : ".view" + tuple_of(by_channel));
    };
    code.layers.insert(code.layers.begin(),
                       {buffer("input_mean", "MEAN"), buffer("input_std", "STD")});
    code.statements.insert(code.statements.begin(), "x = (x - self.input_mean) / self.input_std");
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
    if (!snapshot.description.normalization.mean.empty()) {
        normalize_first(network.code, snapshot.input.size());
    }

    Imports imports;
    std::vector<std::string> parts;
    for (const std::string& helper : writer.helpers()) {
        parts.emplace_back(imports.take_from(script(helper)));
    }
    parts.insert(parts.end(), writer.classes().begin(), writer.classes().end());
    parts.push_back(format_class(
        "Network", fmt::format("From {} to {}.", batched(network.input), batched(network.output)),
        network.code));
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

}  // namespace tidemark::handover
