#include "engine/interop/onnx/import/naming.h"

#include <algorithm>
#include <span>

#include "engine/interop/onnx/import/grouping.h"
#include "engine/interop/unique_names.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

bool is_numbered(std::string_view word) {
    return !word.empty() && word.front() >= '0' && word.front() <= '9';
}

/// Converters from Keras put every layer in the model's scope, which tells none from another.
void drop_outer_scopes(std::vector<Layer>& layers) {
    std::vector<std::string*> names;
    for (Layer& layer : layers) {
        if (!layer.name.empty()) {
            names.push_back(&layer.name);
        }
    }
    constexpr int max_scopes = 4;
    for (int dropped = 0; dropped < max_scopes && names.size() > 1; ++dropped) {
        const std::string scope = names.front()->substr(0, names.front()->find('/') + 1);
        if (!std::ranges::all_of(
                names, [&](const std::string* name) { return name->starts_with(scope); })) {
            return;
        }
        for (std::string* name : names) {
            name->erase(0, scope.size());
        }
    }
}

/// The words after the first `known`, which the group around has in its id. A number keeps the word
/// before it.
std::string id_from(const Words& words, std::size_t known, const std::string& fallback) {
    if (known >= words.size()) {
        return fallback;
    }
    while (known > 0 && is_numbered(words[known])) {
        --known;
    }
    const std::string id = joined(std::span(words).subspan(known), "_");
    return is_numbered(id) ? fallback + "_" + id : id;
}

/// One repeat of a list.
struct ListCopy {
    /// What its weights' names begin with.
    std::string prefix;
    /// How far its layers lie after those of the first repeat.
    std::size_t offset = 0;
};

class GraphWriter {
public:
    GraphWriter(std::vector<Layer>& layers, Constants& weights)
        : layers_(layers), weights_(weights), ids_(layers.size()) {}

    /// `known` counts the words that the list's layers begin with alike.
    Graph write(const std::vector<Card>& cards, std::size_t known,
                const std::vector<ListCopy>& copies) {
        Graph graph;
        UniqueNames taken{"x", "out", list_input};
        const std::size_t start = cards.front().first;
        for (const Card& card : cards) {
            const bool is_group = !card.members.empty();
            const std::string id = choose_id(card, known, taken);
            Node node = is_group ? write_group(card, id, copies) : write_layer(card, id, copies);
            for (const std::size_t source :
                 is_group ? std::vector{card.first - 1} : layers_[card.first].sources) {
                node.sources.emplace_back(source < start ? list_input
                                                         : std::string_view(ids_[source]));
            }
            ids_[card.end - 1] = id;
            graph.nodes.push_back(std::move(node));
        }
        return graph;
    }

private:
    std::string choose_id(const Card& card, std::size_t known, UniqueNames& taken) const {
        if (card.first == 0 || card.end == layers_.size()) {
            return card.first == 0 ? "x" : "out";
        }
        const Layer& layer = layers_[card.first];
        if (card.members.empty()) {
            return taken.take(id_from(words_of(layer.name), known, layer.type));
        }
        return taken.take(id_from(name_of_group(card), known, known > 0 ? "block" : "stage"));
    }

    /// The word after `scope` in the name of the nearest layer that has one, going from `place` up
    /// or
    /// down. Empty if that layer is not within the scope.
    std::string word_after(const Words& scope, std::size_t place, bool upwards) const {
        constexpr int max_steps = 16;
        for (int step = 0; step < max_steps && place < layers_.size(); ++step) {
            if (const Words words = words_of(layers_[place].name); !words.empty()) {
                const bool is_within = words.size() > scope.size() &&
                                       std::ranges::mismatch(scope, words).in1 == scope.end();
                return is_within ? words[scope.size()] : "";
            }
            place = upwards ? place + 1 : place - 1;
        }
        return "";
    }

    /// "layer1" if it is all of that module, and "layer1_1_to_2" for some of its parts.
    Words name_of_group(const Card& card) const {
        std::optional<Words> name = shared_words(layers_, card.first, card.end);
        if (!name) {
            return {};
        }
        const std::string first = word_after(*name, card.first, true);
        const std::string last = word_after(*name, card.end - 1, false);
        const bool is_part = name->empty() || !word_after(*name, card.first - 1, false).empty() ||
                             !word_after(*name, card.end, true).empty();
        if (is_part && !first.empty() && !last.empty() && first != last) {
            name->insert(name->end(), {first, "to", last});
        }
        return *name;
    }

    Node write_layer(const Card& card, const std::string& id, const std::vector<ListCopy>& copies) {
        for (const auto& [prefix, offset] : copies) {
            for (auto& [name, tensor] : layers_[card.first + offset].weights) {
                weights_[fmt::format("{}{}.{}", prefix, id, name)] = std::move(tensor);
            }
        }
        const Layer& layer = layers_[card.first];
        return {.id = id, .type = layer.type, .properties = layer.properties};
    }

    Node write_group(const Card& card, const std::string& id, const std::vector<ListCopy>& copies) {
        const std::size_t period = (card.end - card.first) / card.repeat;
        std::vector<ListCopy> inner;
        for (const auto& [prefix, offset] : copies) {
            for (std::size_t repeat = 0; repeat < card.repeat; ++repeat) {
                inner.push_back(
                    {fmt::format("{}{}.{}.", prefix, id, repeat), offset + repeat * period});
            }
        }
        const Words shared =
            shared_words(layers_, card.first, card.first + period).value_or(Words());
        Graph list = write(card.members, shared.size(), inner);
        list.result = list.nodes.back().id;
        Node group{.id = id, .type = "group"};
        group.lists["nodes"] = std::move(list);
        if (card.repeat > 1) {
            group.properties["repeat"] = static_cast<std::int64_t>(card.repeat);
        }
        return group;
    }

    std::vector<Layer>& layers_;
    Constants& weights_;
    /// Of the card that each layer is the result of, in the list that was written last.
    std::vector<std::string> ids_;
};

}  // namespace

Graph write_graph(std::vector<Layer> layers, Constants& weights) {
    drop_outer_scopes(layers);
    return GraphWriter(layers, weights).write(find_cards(layers), 0, {ListCopy{}});
}

}  // namespace tidemark::interop
