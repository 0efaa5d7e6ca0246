#pragma once

#include <vector>

#include "engine/interop/onnx/import/model_builder.h"

namespace tidemark::interop {

/// What the editor shows as one card: a layer, or a group. It reads the layer before its first
/// unless it is a layer, and its result is its last.
struct Card {
    /// Places among the layers, of all repeats.
    std::size_t first = 0;
    std::size_t end = 0;
    std::size_t repeat = 1;
    /// Of the first repeat. Empty for a layer.
    std::vector<Card> members;
};

/// Makes a group of each run of layers that repeats. Where that leaves too many cards to take in at
/// a glance, it makes more, of residual blocks and of stages. The head's layers stay out of groups.
std::vector<Card> find_cards(const std::vector<Layer>& layers);

/// A name's letters and digits: "layer1.0.conv_a" has layer1, 0, conv and a.
using Words = std::vector<std::string>;
Words words_of(std::string_view name);
/// What the names of all layers in a range begin with, of those that have one.
std::optional<Words> shared_words(const std::vector<Layer>& layers, std::size_t first,
                                  std::size_t end);

}  // namespace tidemark::interop
