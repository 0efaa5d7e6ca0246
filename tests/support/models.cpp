#include "tests/support/models.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include <fmt/core.h>

#include "engine/compiler/compile.h"
#include "engine/model/edits.h"
#include "engine/model/model_file.h"
#include "engine/runtime/weights.h"
#include "engine/support/random.h"
#include "engine/support/text.h"
#include "engine/train/benchmark.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/weights.h"

namespace tidemark::testing {
namespace {

void poison_dead_bytes(Session& session, const StepPlan& step, std::size_t time) {
    const Plan& plan = session.plan();
    std::vector<std::pair<Bytes, Bytes>> live{{plan.arena_bytes, 0}};
    for (const Buffer& buffer : step.buffers.all) {
        if (buffer.origin.storage == Storage::shared && buffer.life.first <= time &&
            time < buffer.life.last) {
            live.emplace_back(buffer.offset, buffer.life.size);
        }
    }
    std::ranges::sort(live);
    Bytes dead_from = 0;
    for (const auto& [offset, size] : live) {
        std::memset(session.arena() + dead_from, 0xff, std::max<Bytes>(offset - dead_from, 0));
        dead_from = std::max(dead_from, offset + size);
    }
}

}  // namespace

std::string model_text(std::string_view nodes, std::string_view rest) {
    std::string text =
        fmt::format("{{'format': 'tidemark-model', 'version': 1, 'nodes': [{}]{}{}}}", nodes,
                    rest.empty() ? "" : ", ", rest);
    std::ranges::replace(text, '\'', '"');
    return text;
}

Model model_of(std::string_view nodes, std::string_view rest) {
    return parse_model(model_text(nodes, rest));
}

Model network(const Shape& input, std::string_view nodes, std::string_view rest,
              std::string_view loss) {
    return model_of(fmt::format("{{'id': 'x', 'type': 'input', 'shape': {}}}, {}, "
                                "{{'id': 'out', 'type': 'output', 'loss': '{}'}}",
                                to_string(input), nodes, loss),
                    rest);
}

DataSpec data_spec(const Shape& input, const TargetSpec& target, std::int64_t training_samples) {
    return {.inputs = {{input_field, {input}}},
            .targets = {{target_field, target}},
            .description = {.classes = target.classes},
            .training_samples = training_samples};
}

Model workload(std::string_view name) {
    return parse_model(contents(project_file(fmt::format("resources/workloads/{}.json", name))));
}

Model three_blocks() {
    return network({4, 8, 8}, R"({'id': 'a', 'type': 'conv', 'channels': 6, 'kernel': 1},
        {'id': 'b', 'type': 'batch_norm', 'activation': 'relu'},
        {'id': 'c', 'type': 'conv', 'channels': 6, 'kernel': 3, 'padding': 1})");
}

Model two_heads() {
    return model_of(R"({'id': 'image', 'type': 'input', 'shape': [2, 4, 4]},
        {'id': 'conv', 'type': 'conv', 'channels': 3, 'kernel': 3, 'activation': 'tanh'},
        {'id': 'flat', 'type': 'flatten'},
        {'id': 'columns', 'type': 'input', 'shape': [3]},
        {'id': 'both', 'type': 'concat', 'from': ['flat', 'columns']},
        {'id': 'trunk', 'type': 'dense', 'features': 6, 'activation': 'tanh'},
        {'id': 'logits', 'type': 'dense', 'features': 3},
        {'id': 'kind', 'type': 'output', 'loss': 'cross_entropy'},
        {'id': 'value', 'type': 'dense', 'features': 1, 'from': ['trunk']},
        {'id': 'price', 'type': 'output', 'loss': 'mse'})",
                    "'training': {'batch': 5, 'optimizer': 'sgd', 'lr': 0.1}");
}

Model residual_chain(int blocks) {
    std::string nodes = "{'id': 'sum0', 'type': 'conv', 'channels': 8, 'kernel': 1}";
    for (int unit = 1; unit < blocks / 4; ++unit) {
        nodes += fmt::format(
            R"(, {{'id': 'norm{0}', 'type': 'batch_norm'}},
            {{'id': 'relu{0}', 'type': 'activation', 'function': 'relu'}},
            {{'id': 'conv{0}', 'type': 'conv', 'channels': 8, 'kernel': 3, 'padding': 1}},
            {{'id': 'sum{0}', 'type': 'add', 'from': ['sum{1}', 'conv{0}']}})",
            unit, unit - 1);
    }
    return network({3, 16, 16}, nodes + ", {'id': 'pool', 'type': 'global_avg_pool'}");
}

Graph nested_skips(int blocks) {
    Graph graph;
    for (int place = 0; place < blocks; ++place) {
        Node& node = graph.nodes.emplace_back(Node{.id = std::to_string(place), .type = "add"});
        if (place > 0) {
            node.sources.push_back(std::to_string(place - 1));
        }
        if (place > blocks / 2) {
            node.sources.push_back(std::to_string(blocks - 1 - place));
        }
    }
    return graph;
}

std::string stripes_model(std::string_view rest) {
    return model_text(R"({'id': 'x', 'type': 'input'},
        {'id': 'conv', 'type': 'conv', 'channels': 4, 'kernel': 3, 'padding': 'same'},
        {'id': 'bn', 'type': 'batch_norm', 'activation': 'relu'},
        {'id': 'flat', 'type': 'flatten'},
        {'id': 'logits', 'type': 'dense', 'features': 'auto'},
        {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'})",
                      rest);
}

Weights weights_after(const Model& model, const Backend& backend, int steps, Reuse reuse,
                      bool poison) {
    Session session(compile(model, nullptr, backend, reuse), backend);
    initialize(session.parameters(), 0);
    const StepPlan& step = session.plan().steps.front();
    const Batch batch = random_batch(session.plan(), 0);
    for (int number = 1; number <= steps; ++number) {
        InputWriter(step).write(session, batch, 0, TrainingSettings(model), number);
        session.run(step, [&](std::size_t time) {
            if (poison) {
                poison_dead_bytes(session, step, time);
            }
        });
    }
    return read_weights(session.parameters());
}

Model with_property(Model model, std::string_view type, const std::string& name,
                    const PropertyValue& value) {
    for_each_node(model.graph, [&](Node& node) {
        if (node.type == type) {
            node.properties[name] = value;
        }
    });
    return model;
}

double update_error(const Weights& actual, const Weights& expected, const Weights& start) {
    struct Extremes {
        double gap = 0;
        double move = std::numeric_limits<double>::min();
    };
    Extremes parameters;
    Extremes statistics;
    for (const auto& [name, tensor] : expected) {
        Extremes& kind = name.find("running_") == std::string::npos ? parameters : statistics;
        for (std::size_t index = 0; index < tensor.floats().size(); ++index) {
            const double gap = std::abs(actual.at(name).floats()[index] - tensor.floats()[index]);
            kind.gap = std::isnan(gap) ? HUGE_VAL : std::max(kind.gap, gap);
            kind.move = std::max<double>(
                kind.move, std::abs(tensor.floats()[index] - start.at(name).floats()[index]));
        }
    }
    return std::max(parameters.gap / parameters.move, statistics.gap / statistics.move);
}

std::string errors_of(const Model& model) {
    return rejection_of([&] { reject_errors(analyze(model, nullptr).diagnostics); });
}

std::vector<Instruction> unfused_instructions(const Plan& plan) {
    std::vector<Instruction> all;
    for (const Instruction& instruction : plan.steps.front().program.instructions) {
        std::ranges::move(members_of(instruction), std::back_inserter(all));
    }
    return all;
}

}  // namespace tidemark::testing
