#include "engine/interop/onnx/import/grouping.h"

#include <algorithm>
#include <span>

namespace tidemark::interop {

namespace {

constexpr std::size_t readable_cards = 16;
/// The most pieces that one repeat is looked for in. A transformer's layer has two.
constexpr std::size_t max_period = 24;

using Cards = std::vector<Card>;

Cards loose_cards(std::size_t first, std::size_t end) {
    Cards cards;
    for (std::size_t place = first; place < end; ++place) {
        cards.push_back({place, place + 1});
    }
    return cards;
}

/// Cuts the layers wherever a single tensor carries all that follows, so that each piece has one
/// way in and one way out.
Cards cut_into_pieces(const std::vector<Layer>& layers) {
    std::vector<std::size_t> last_reader(layers.size());
    for (std::size_t place = 0; place < layers.size(); ++place) {
        for (const std::size_t source : layers[place].sources) {
            last_reader[source] = place;
        }
    }
    Cards pieces;
    std::size_t first = 0;
    std::size_t reach = 0;
    for (std::size_t place = 0; place < layers.size(); ++place) {
        if (reach <= place) {
            pieces.push_back({first, place + 1});
            first = place + 1;
        }
        reach = std::max(reach, last_reader[place]);
    }
    return pieces;
}

class Grouper {
public:
    explicit Grouper(const std::vector<Layer>& layers)
        : layers_(layers), pieces_(cut_into_pieces(layers)), head_(find_head()) {}

    Cards run() const {
        const Cards repeats = with_repeats();
        Cards cards = laid_out(repeats, false);
        if (cards.size() > readable_cards) {
            cards = laid_out(repeats, true);
        }
        return cards.size() > readable_cards ? with_stages(cards) : cards;
    }

private:
    std::span<const Layer> layers_of(const Card& card) const {
        return std::span(layers_).subspan(card.first, card.end - card.first);
    }

    const Shape& output_of(const Card& card) const { return layers_[card.end - 1].output; }

    /// The first layer of the piece that has the last dense layer, unless that is within a block of
    /// the body. Else the output block.
    std::size_t find_head() const {
        const auto last =
            std::ranges::find_if(pieces_.rbegin(), pieces_.rend(), [&](const Card& piece) {
                return std::ranges::count(layers_of(piece), "dense", &Layer::type) > 0;
            });
        const bool is_head = last != pieces_.rend() &&
                             (layers_of(*last).size() == 1 || output_of(*last).size() == 1);
        return is_head ? last->first : layers_.size() - 1;
    }

    /// Blocks are lazy, so their inputs' sizes need not be the same.
    bool are_alike(std::size_t one, std::size_t other) const {
        if (other >= pieces_.size() || pieces_[other].end > head_) {
            return false;
        }
        const std::size_t distance = pieces_[other].first - pieces_[one].first;
        const auto is_alike = [&](const Layer& a, const Layer& b) {
            return a.type == b.type && a.properties == b.properties &&
                   std::ranges::equal(
                       a.sources, b.sources,
                       [&](std::size_t own, std::size_t later) { return own + distance == later; });
        };
        return std::ranges::equal(layers_of(pieces_[one]), layers_of(pieces_[other]), is_alike);
    }

    /// In pieces.
    struct Repetition {
        std::size_t first = 0;
        std::size_t period = 1;
        std::size_t count = 1;
    };

    /// The one that covers the most, of those that begin to repeat here.
    Repetition find_repetition(std::size_t start) const {
        Repetition best{start};
        for (std::size_t period = 1; period <= max_period; ++period) {
            std::size_t length = period;
            while (are_alike(start + length - period, start + length)) {
                ++length;
            }
            const std::size_t count = length / period;
            const bool is_a_mere_pair =
                length == 2 && period == 1 && pieces_[start].end - pieces_[start].first == 1;
            if (count > 1 && !is_a_mere_pair && count * period > best.count * best.period) {
                // What is left over is the end of a block that began otherwise, as with a stride.
                best = {start + length % period, period, count};
            }
        }
        return best;
    }

    /// The pieces, with one card for those that repeat.
    Cards with_repeats() const {
        Cards cards;
        for (std::size_t next = 0; next < pieces_.size();) {
            const auto [first, period, count] = find_repetition(next);
            while (next < first) {
                cards.push_back(pieces_[next++]);
            }
            next += period * count;
            cards.push_back({pieces_[first].first, pieces_[next - 1].end, count});
            if (count > 1) {
                cards.back().members =
                    loose_cards(pieces_[first].first, pieces_[first + period - 1].end);
            }
        }
        return cards;
    }

    /// Each piece that does not repeat becomes its layers, or a group of them. One that is most of
    /// the network, as in a U-Net, would only be hidden by that.
    Cards laid_out(const Cards& pieces, bool as_groups) const {
        Cards cards;
        for (const Card& piece : pieces) {
            const Cards own = loose_cards(piece.first, piece.end);
            if (piece.repeat > 1) {
                cards.push_back(piece);
            } else if (as_groups && own.size() > 1 && piece.end <= head_ &&
                       2 * own.size() <= layers_.size()) {
                cards.push_back({piece.first, piece.end, 1, own});
            } else {
                cards.insert(cards.end(), own.begin(), own.end());
            }
        }
        return cards;
    }

    bool is_whole_piece(const Card& card) const {
        return !card.members.empty() ||
               std::ranges::binary_search(
                   pieces_, std::pair(card.first, card.end), {},
                   [](const Card& piece) { return std::pair(piece.first, piece.end); });
    }

    bool may_join_stage(const Card& card) const {
        return card.first > 0 && card.end <= head_ && card.repeat == 1 && is_whole_piece(card) &&
               output_of(card).size() > 1;
    }

    /// Whether it has a stride, or pools.
    bool shrinks(const Card& card) const {
        return 3 * element_count(without_batch(output_of(card))) <
               2 * element_count(without_batch(layers_[card.first - 1].output));
    }

    Words name_of(const Card& card) const {
        return shared_words(layers_, card.first, card.end).value_or(Words());
    }

    /// Where the module begins whose card at `place` has a stride: an inverted residual block
    /// widens its input first, and ConvNeXt normalises it.
    std::size_t start_of_module(const Cards& cards, std::size_t earliest, std::size_t place) const {
        const Words own = name_of(cards[place]);
        const auto words_in_common = [&](const Card& card) {
            const Words other = name_of(card);
            return std::ranges::mismatch(own, other).in1 - own.begin();
        };
        const std::ptrdiff_t closeness = words_in_common(cards[place - 1]);
        for (std::size_t start = place; start >= earliest; --start) {
            if (words_in_common(cards[start - 1]) < closeness) {
                return start;
            }
        }
        return place;
    }

    /// Joins the cards between repeats, with a new group for each resolution.
    Cards with_stages(const Cards& cards) const {
        Cards stages;
        std::size_t first = 0;
        const auto close = [&](std::size_t end) {
            const auto members = std::span(cards).subspan(first, end - first);
            if (members.size() > 1) {
                stages.push_back({members.front().first, members.back().end, 1,
                                  Cards(members.begin(), members.end())});
            } else if (!members.empty()) {
                stages.push_back(members.front());
            }
            first = end;
        };
        for (std::size_t place = 0; place < cards.size(); ++place) {
            if (!may_join_stage(cards[place])) {
                close(place);
                close(place + 1);
            } else if (place > first && shrinks(cards[place])) {
                close(start_of_module(cards, first, place));
            }
        }
        return stages;
    }

    const std::vector<Layer>& layers_;
    Cards pieces_;
    /// No layer from this one on goes into a group.
    std::size_t head_;
};

}  // namespace

std::vector<Card> find_cards(const std::vector<Layer>& layers) {
    return Grouper(layers).run();
}

Words words_of(std::string_view name) {
    constexpr std::size_t max_length = 300;
    Words words;
    bool is_within = false;
    for (const char letter : name.substr(0, max_length)) {
        const bool belongs = letter != '_' && !find_id_fault({}, {&letter, 1});
        if (belongs && !is_within) {
            words.emplace_back();
        }
        if (belongs) {
            words.back() += letter;
        }
        is_within = belongs;
    }
    return words;
}

std::optional<Words> shared_words(const std::vector<Layer>& layers, std::size_t first,
                                  std::size_t end) {
    std::optional<Words> shared;
    for (const Layer& layer : std::span(layers).subspan(first, end - first)) {
        if (const Words own = words_of(layer.name); !own.empty()) {
            shared = shared.value_or(own);
            shared->erase(std::ranges::mismatch(*shared, own).in1, shared->end());
        }
    }
    return shared;
}

}  // namespace tidemark::interop
