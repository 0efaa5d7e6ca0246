#include "tests/support/models.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include <fmt/core.h>

#include "engine/compiler/compile.h"
#include "engine/compiler/updates.h"
#include "engine/model/model_file.h"
#include "engine/runtime/benchmark.h"
#include "engine/runtime/residents.h"
#include "engine/support/random.h"
#include "engine/support/text.h"
#include "tests/support/files.h"

namespace tidemark::testing {
namespace {

/// Nodes that all keep their input's shape, so that any may feed any other.
std::string random_list(Random& random, std::int64_t channels, std::string first_source,
                        int depth) {
    const auto pick = [&](const std::vector<std::string>& from) {
        return from[random.below(std::ssize(from))];
    };
    std::vector<std::string> ids{std::move(first_source)};
    std::vector<std::string> nodes;
    for (std::int64_t left = 2 + random.below(4); left > 0; --left) {
        const std::string function =
            pick({"relu", "gelu", "silu", "tanh", "sigmoid", "leaky_relu"});
        std::vector<std::string> choices{
            fmt::format(
                "'conv', 'channels': {}, 'kernel': {}, 'padding': 'same', 'activation': '{}'",
                channels, 1 + random.below(3), function),
            fmt::format("'conv', 'channels': {}, 'kernel': 3, 'padding': 1, 'bias': false",
                        channels),
            fmt::format("'batch_norm', 'activation': '{}'", function),
            fmt::format("'activation', 'function': '{}'", function),
            "'avg_pool', 'kernel': 3, 'stride': 1, 'padding': 1",
            fmt::format("'add', 'from': ['{}', '{}']", ids.back(), pick(ids)),
            fmt::format("'add', 'from': ['{}', '{}', '{}']", pick(ids), ids.back(), ids.front()),
        };
        if (depth > 0) {
            choices.push_back(fmt::format("'group', 'repeat': {}, 'nodes': [{}]",
                                          1 + random.below(2),
                                          random_list(random, channels, "in", depth - 1)));
        }
        ids.push_back(fmt::format("n{}", ids.size()));
        nodes.push_back(fmt::format("{{'id': '{}', 'type': {}}}", ids.back(), pick(choices)));
    }
    return joined(nodes, ", ");
}

void poison_dead_bytes(Session& session, const StepPlan& step, std::size_t time) {
    const Plan& plan = session.plan();
    std::vector<std::pair<Bytes, Bytes>> live{{plan.peak_bytes - plan.resident_bytes, 0}};
    for (const Buffer& buffer : step.buffers.all) {
        if (buffer.life.first <= time && time < buffer.life.last) {
            live.emplace_back(buffer.offset, buffer.life.size);
        }
    }
    std::ranges::sort(live);
    Bytes dead_from = 0;
    for (const auto& [offset, size] : live) {
        std::memset(session.address({.offset = dead_from}), 0xff,
                    std::max<Bytes>(offset - dead_from, 0));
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

Model workload(std::string_view name) {
    return parse_model(contents(project_file(fmt::format("resources/workloads/{}.json", name))));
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

Model random_model(std::uint64_t seed) {
    Random random(seed, "model");
    const std::int64_t channels = 2 * (1 + random.below(3));
    Shape input{1 + random.below(3)};
    for (std::int64_t axes = 1 + random.below(3); axes > 0; --axes) {
        input.push_back(3 + random.below(3));
    }
    return network(input,
                   fmt::format("{{'id': 'stem', 'type': 'conv', 'channels': {}, 'kernel': 1}}, {}, "
                               "{{'id': 'flat', 'type': 'flatten'}}, "
                               "{{'id': 'logits', 'type': 'dense', 'features': 3}}",
                               channels, random_list(random, channels, "stem", 2)),
                   "'training': {'batch': 3, 'optimizer': 'sgd', 'lr': 0.02, 'momentum': 0.5}",
                   "cross_entropy");
}

Weights weights_after(const Model& model, const Backend& backend, int steps, Reuse reuse,
                      bool poison) {
    Session session(compile(model, nullptr, backend, reuse), backend);
    initialize_residents(session, 0);
    const StepPlan& step = session.plan().steps.front();
    const Batch batch = random_batch(step, 0);
    Tensor rates(TensorType{{ops::rates::count}});
    for (int number = 1; number <= steps; ++number) {
        set_rates(rates, TrainingSettings(model), number);
        session.write(step, step.ports.input, batch.input);
        session.write(step, step.ports.target, batch.target);
        session.write(step, *step.ports.rates, rates);
        session.run(step, [&](std::size_t time) {
            if (poison) {
                poison_dead_bytes(session, step, time);
            }
        });
    }
    return read_weights(session);
}

}  // namespace tidemark::testing
