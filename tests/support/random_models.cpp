#include "tests/support/random_models.h"

#include <fmt/core.h>

#include "engine/support/random.h"
#include "engine/support/text.h"
#include "tests/support/models.h"

namespace tidemark::testing {

namespace {

/// Writes lists whose nodes all keep their input's shape, so that any may feed any other.
class ListMaker {
public:
    explicit ListMaker(Random& random) : random_(random) {}

    std::string list(std::int64_t channels, std::string first_source, int depth) {
        std::vector<std::string> ids{std::move(first_source)};
        std::vector<std::string> nodes;
        std::string last_reversible;
        for (std::int64_t left = 1 + depth + random_.below(3); left > 0; --left) {
            const std::string id = fmt::format("n{}", ids.size());
            const std::int64_t kind = depth > 0 ? random_.below(8) : -1;
            std::string rest;
            if (kind == 0) {
                const std::int64_t repeat = 1 + random_.below(2);
                rest = fmt::format("'group', 'repeat': {}, 'nodes': [{}]", repeat,
                                   list(channels, "in", depth - 1));
            } else if ((kind == 1 || kind == 2) && channels % 2 == 0) {
                rest = reversible(channels / 2, depth - 1);
                last_reversible = id;
            } else if ((kind == 3 || kind == 4) && !last_reversible.empty()) {
                rest = fmt::format("'inverse', 'of': '{}'", last_reversible);
            } else {
                rest = plain_node(channels, ids);
            }
            nodes.push_back(fmt::format("{{'id': '{}', 'type': {}}}", id, rest));
            ids.push_back(id);
        }
        return joined(nodes, ", ");
    }

private:
    std::string pick(const std::vector<std::string>& from) {
        return from[random_.below(std::ssize(from))];
    }

    std::string plain_node(std::int64_t channels, const std::vector<std::string>& ids) {
        const std::string function =
            pick({"relu", "gelu", "silu", "tanh", "sigmoid", "leaky_relu"});
        const std::int64_t kernel = 1 + random_.below(3);
        const std::string other = pick(ids);
        return pick({
            fmt::format(
                "'conv', 'channels': {}, 'kernel': {}, 'padding': 'same', 'activation': '{}'",
                channels, kernel, function),
            fmt::format("'conv', 'channels': {}, 'kernel': 3, 'padding': 1, 'bias': false",
                        channels),
            fmt::format("'conv_transpose', 'channels': {}, 'kernel': {}, 'padding': 'same'",
                        channels, kernel),
            fmt::format("'depthwise_conv', 'kernel': {}, 'padding': 'same', 'dilation': 2", kernel),
            fmt::format("'batch_norm', 'activation': '{}'", function),
            "'group_norm', 'groups': 1",
            fmt::format("'activation', 'function': '{}'", function),
            "'dropout', 'rate': 0.2",
            "'avg_pool', 'kernel': 3, 'stride': 1, 'padding': 1",
            fmt::format("'add', 'from': ['{}', '{}']", ids.back(), other),
            fmt::format("'add', 'from': ['{}', '{}', '{}']", other, ids.back(), ids.front()),
        });
    }

    std::string reversible(std::int64_t half, int depth) {
        const std::string adapter = pick({"", "", "sigmoid", "naive"});
        // A last convolution keeps the branch's gain low, and a tanh its scales near 1, so that
        // rounding is not magnified from unit to unit.
        const std::string head = fmt::format(
            ", {{'id': 'head', 'type': 'conv', 'channels': '{}', 'kernel': 1, 'activation': '{}'}}",
            adapter == "sigmoid" ? "in*2" : "in", adapter.empty() ? "none" : "tanh");
        std::string text = fmt::format("'reversible', 'repeat': {}", 1 + random_.below(2));
        text +=
            adapter.empty() ? "" : fmt::format(", 'coupling': 'affine', 'adapter': '{}'", adapter);
        text += fmt::format(", 'f': [{}{}]", list(half, "in", depth), head);
        return random_.below(2) == 0
                   ? text
                   : text + fmt::format(", 'g': [{}{}]", list(half, "in", 0), head);
    }

    Random& random_;
};

}  // namespace

Model random_model(std::uint64_t seed) {
    Random random(seed, "model");
    const std::int64_t channels = 2 * (2 + random.below(3));
    Shape input{1 + random.below(3)};
    for (std::int64_t axes = 1 + random.below(3); axes > 0; --axes) {
        input.push_back(3 + random.below(2));
    }
    return network(input,
                   fmt::format("{{'id': 'stem', 'type': 'conv', 'channels': {}, 'kernel': 1}}, {}, "
                               "{{'id': 'flat', 'type': 'flatten'}}, "
                               "{{'id': 'logits', 'type': 'dense', 'features': 3}}",
                               channels, ListMaker(random).list(channels, "stem", 2)),
                   "'training': {'batch': 3, 'optimizer': 'sgd', 'lr': 0.02, 'momentum': 0.5}",
                   "cross_entropy");
}

}  // namespace tidemark::testing
