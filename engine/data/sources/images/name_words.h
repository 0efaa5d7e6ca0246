#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/data/source.h"

namespace tidemark {

/// What the words in the name of a folder or a file say that it holds. They may be set apart by
/// punctuation, capitals or digits, or not at all: "train_masks", "imagesTr", "valannot".
struct NameWords {
    explicit NameWords(std::string_view name);

    std::optional<Split> split;
    /// The more usual the word, the lower.
    std::optional<std::size_t> image_rank;
    std::optional<std::size_t> mask_rank;
    /// Whether its word for masks is one that nobody calls a class.
    bool is_surely_masks = false;
    /// The words that say none of this, and the digits.
    std::string rest;
    std::string digits;
};

/// What an image's name and its mask's have in common: "1" for "IMG_01" and for "1_mask.jpg".
std::string sample_key(std::string_view stem);
/// The same for the part before a word for masks: "a" for "a_mask_2".
std::string sample_key_before_mask(std::string_view stem);

struct ChannelName {
    std::string sample;
    std::size_t channel = 0;
};

/// For a name such as "a_0001", as nnU-Net numbers channels.
std::optional<ChannelName> channel_name(std::string_view stem);

}  // namespace tidemark
