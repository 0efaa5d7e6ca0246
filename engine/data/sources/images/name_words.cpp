#include "engine/data/sources/images/name_words.h"

#include <algorithm>
#include <array>

#include "engine/data/labels/labels.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using namespace std::string_view_literals;
using Vocabulary = std::span<const std::string_view>;

constexpr std::array training_words{"train"sv, "training"sv, "trainval"sv, "trn"sv};
constexpr std::array validation_words{"val"sv, "valid"sv,       "validation"sv, "validate"sv,
                                      "dev"sv, "development"sv, "eval"sv,       "evaluation"sv};
constexpr std::array test_words{"test"sv, "testing"sv, "tests"sv, "tst"sv};
constexpr std::array image_words{"images"sv, "image"sv,  "imgs"sv, "img"sv,       "volumes"sv,
                                 "volume"sv, "scans"sv,  "scan"sv, "inputs"sv,    "input"sv,
                                 "photos"sv, "frames"sv, "raw"sv,  "originals"sv, "imaging"sv};
constexpr std::array mask_words{
    "masks"sv, "mask"sv,        "labels"sv, "label"sv,        "annotations"sv, "segmentations"sv,
    "gt"sv,    "groundtruth"sv, "truth"sv,  "segmentation"sv, "annotation"sv,  "annot"sv,
    "ann"sv,   "segs"sv,        "seg"sv,    "trimaps"sv,      "targets"sv,     "manual"sv};
/// Of those, the ones that name classes too.
constexpr std::array everyday_words{"mask"sv, "label"sv, "truth"sv, "ann"sv, "seg"sv, "manual"sv};
constexpr std::array filler_words{"set"sv,    "data"sv,  "dataset"sv, "split"sv, "dir"sv,
                                  "ground"sv, "class"sv, "jpeg"sv,    "jpg"sv,   "png"sv};
constexpr std::array ending_words{"jpg"sv, "jpeg"sv, "png"sv,  "tif"sv, "tiff"sv,
                                  "bmp"sv, "gif"sv,  "webp"sv, "nii"sv, "gz"sv};
/// nnU-Net's words for the training and the test split, which mean nothing on their own.
constexpr std::array short_words{"tr"sv, "ts"sv};

std::optional<std::size_t> rank_in(Vocabulary words, std::string_view word) {
    const auto found = std::ranges::find(words, word);
    return found == words.end() ? std::nullopt : std::optional<std::size_t>(found - words.begin());
}

bool is_among(Vocabulary words, std::string_view word) {
    return rank_in(words, word).has_value();
}

std::optional<Split> split_called(std::string_view word) {
    const BySplit<Vocabulary> words{{training_words, validation_words, test_words}};
    const auto* const found =
        std::ranges::find_if(all_splits, [&](Split split) { return is_among(words[split], word); });
    return found == all_splits.end() ? std::nullopt : std::optional(*found);
}

bool is_layout_word(std::string_view word) {
    return split_called(word).has_value() || is_among(image_words, word) ||
           is_among(mask_words, word) || is_among(filler_words, word) ||
           is_among(short_words, word);
}

enum class Glyph { punctuation, digit, capital, letter };

Glyph glyph_of(unsigned char byte) {
    if (byte >= '0' && byte <= '9') {
        return Glyph::digit;
    }
    if (byte >= 'A' && byte <= 'Z') {
        return Glyph::capital;
    }
    return byte >= 0x80 || (byte >= 'a' && byte <= 'z') ? Glyph::letter : Glyph::punctuation;
}

bool starts_word(std::string_view name, std::size_t place) {
    const Glyph before = glyph_of(name[place - 1]);
    const Glyph own = glyph_of(name[place]);
    if (before == Glyph::capital && own == Glyph::capital) {
        return place + 1 < name.size() && glyph_of(name[place + 1]) == Glyph::letter;
    }
    return before != own && (before != Glyph::capital || own != Glyph::letter);
}

std::vector<std::string> words_of(std::string_view name) {
    std::vector<std::string> words;
    for (std::size_t start = 0, end = 1; end <= name.size(); ++end) {
        if (end < name.size() && !starts_word(name, end)) {
            continue;
        }
        if (glyph_of(name[start]) != Glyph::punctuation) {
            words.push_back(lower_case(name.substr(start, end - start)));
        }
        start = end;
    }
    return words;
}

/// Parts the words that are two of the layout's.
std::vector<std::string> parted(const std::vector<std::string>& words) {
    std::vector<std::string> parts;
    for (const std::string_view word : words) {
        std::size_t cut = is_layout_word(word) ? word.size() : 1;
        while (cut < word.size() &&
               !(is_layout_word(word.substr(0, cut)) && is_layout_word(word.substr(cut)))) {
            ++cut;
        }
        parts.emplace_back(word.substr(0, cut));
        if (cut < word.size()) {
            parts.emplace_back(word.substr(cut));
        }
    }
    return parts;
}

std::string key_of_words(std::span<const std::string> words) {
    std::string key;
    bool follows_number = false;
    for (const std::string_view word : words) {
        if (is_among(image_words, word) || is_among(mask_words, word) ||
            is_among(ending_words, word)) {
            continue;
        }
        const bool is_number = glyph_of(word.front()) == Glyph::digit;
        key += is_number && follows_number ? "_" : "";
        key +=
            is_number ? word.substr(std::min(word.find_first_not_of('0'), word.size() - 1)) : word;
        follows_number = is_number;
    }
    return label_key(key);
}

}  // namespace

NameWords::NameWords(std::string_view name) {
    std::optional<std::size_t> short_word;
    for (const std::string& word : parted(words_of(name))) {
        if (const std::optional<Split> called = split_called(word)) {
            split = split.value_or(*called);
        } else if (is_among(image_words, word)) {
            image_rank = rank_in(image_words, word);
        } else if (is_among(mask_words, word)) {
            mask_rank = rank_in(mask_words, word);
            is_surely_masks = !is_among(everyday_words, word);
        } else if (is_among(short_words, word)) {
            short_word = rank_in(short_words, word);
        } else if (!is_among(filler_words, word)) {
            (glyph_of(word.front()) == Glyph::digit ? digits : rest) += word;
        }
    }
    if (short_word && (image_rank || mask_rank)) {
        split = short_word == 0 ? Split::training : Split::test;
    }
}

std::string sample_key(std::string_view stem) {
    return key_of_words(words_of(stem));
}

std::string sample_key_before_mask(std::string_view stem) {
    const std::vector<std::string> words = words_of(stem);
    return key_of_words({words.begin(), std::ranges::find_if(words, [](const std::string& word) {
                             return is_among(mask_words, word);
                         })});
}

std::optional<ChannelName> channel_name(std::string_view stem) {
    if (stem.size() <= 5 || stem.find_last_not_of("0123456789") != stem.size() - 5 ||
        stem[stem.size() - 5] != '_') {
        return std::nullopt;
    }
    return ChannelName{std::string(stem.substr(0, stem.size() - 5)),
                       std::stoul(std::string(stem.substr(stem.size() - 4)))};
}

}  // namespace tidemark
