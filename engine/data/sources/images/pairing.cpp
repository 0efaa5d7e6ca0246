#include "engine/data/sources/images/pairing.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/data/sources/images/name_words.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Stems = std::vector<std::string>;

/// Without what all of them start and end with, in whole words: "21" of "21_training".
Stems without_affixes(Stems stems) {
    constexpr std::string_view marks = "_-. ";
    std::string_view start = stems.front();
    std::string_view end = stems.front();
    for (const std::string& stem : stems) {
        start = start.substr(0, std::ranges::mismatch(start, stem).in1 - start.begin());
        const auto differ =
            std::ranges::mismatch(end.rbegin(), end.rend(), stem.rbegin(), stem.rend());
        end.remove_prefix(end.rend() - differ.in1);
    }
    const std::size_t head = start.find_last_not_of("0123456789") + 1;
    const std::size_t tail = end.size() - std::min(end.find_first_of(marks), end.size());
    for (std::string& stem : stems) {
        stem = head + tail < stem.size() ? stem.substr(head, stem.size() - head - tail) : stem;
    }
    return stems;
}

/// For each image, the masks that may be its own. A mask of the very same name is no other's.
std::vector<std::vector<std::size_t>> find_candidates(const Stems& images, const Stems& masks) {
    const std::set<std::string_view> names(images.begin(), images.end());
    std::multimap<std::string, std::size_t> by_name;
    std::multimap<std::string, std::size_t> by_key;
    for (std::size_t mask = 0; mask < masks.size(); ++mask) {
        if (names.contains(masks[mask])) {
            by_name.emplace(masks[mask], mask);
        } else {
            by_key.emplace(sample_key(masks[mask]), mask);
        }
    }
    std::vector<std::vector<std::size_t>> candidates(images.size());
    for (std::size_t image = 0; image < images.size(); ++image) {
        // Two are enough to tell that there is no choosing.
        for (auto [mask, end] :
             {by_name.equal_range(images[image]), by_key.equal_range(sample_key(images[image]))}) {
            for (; mask != end && candidates[image].size() < 2; ++mask) {
                candidates[image].push_back(mask->second);
            }
        }
    }
    return candidates;
}

/// Only if no names match otherwise is all that they have in common taken for a mark of their kind.
std::vector<std::vector<std::size_t>> match_stems(const Stems& images, const Stems& masks) {
    auto candidates = find_candidates(images, masks);
    if (images.size() > 1 && masks.size() > 1 &&
        std::ranges::all_of(candidates, &std::vector<std::size_t>::empty)) {
        return find_candidates(without_affixes(images), without_affixes(masks));
    }
    return candidates;
}

}  // namespace

PackedEntries::PackedEntries(ImageEntries entries) {
    for (; !entries.empty(); entries.pop_front()) {
        const auto& [files, label, fault] = entries.front();
        text_ += fault + '\0' + files.mask + '\0' + files.image;
        for (const std::string& channel : files.more_channels) {
            text_ += '\0' + channel;
        }
        starts_.push_back(text_.size());
        labels_.push_back(label);
    }
}

ImageEntry PackedEntries::operator[](std::int64_t index) const {
    const std::size_t start = starts_.at(index);
    const std::vector<std::string_view> parts =
        split(std::string_view(text_).substr(start, starts_.at(index + 1) - start), '\0');
    return {{std::string(parts[2]), {parts.begin() + 3, parts.end()}, std::string(parts[1])},
            labels_[index],
            std::string(parts[0])};
}

bool has_masks_for_channels(const ImageGroup& group) {
    std::set<std::string> keys;
    for (const std::string& mask : group.masks) {
        keys.insert(sample_key(image_stem(mask)));
    }
    return !keys.empty() && std::ranges::any_of(group.images, [&](const std::string& image) {
        const std::string stem = image_stem(image);
        const std::optional<ChannelName> name = channel_name(stem);
        return name && name->channel == 0 && !keys.contains(sample_key(stem)) &&
               keys.contains(sample_key(name->sample));
    });
}

ImageEntries entries_of(std::span<const std::string> images, bool are_channels) {
    ImageEntries entries;
    std::map<std::string, std::size_t> by_sample;
    for (const std::string& image : images) {
        const auto name = are_channels ? channel_name(image_stem(image)) : std::nullopt;
        if (!name) {
            entries.push_back({{image}});
            continue;
        }
        const auto [place, is_new] = by_sample.try_emplace(name->sample, entries.size());
        ImageEntry& entry =
            is_new ? entries.emplace_back(ImageEntry{{image}}) : entries[place->second];
        if (!is_new) {
            entry.files.more_channels.push_back(image);
        }
        if (const std::size_t due = entry.files.more_channels.size();
            name->channel != due && entry.fault.empty()) {
            entry.fault = name->channel > due
                              ? fmt::format("lacks its channel {}_{:04}", name->sample, due)
                              : fmt::format("has a second file for a channel, {}", image);
        }
    }
    return entries;
}

std::vector<std::string> pair_masks(ImageEntries& entries, std::span<const std::string> masks,
                                    bool are_channels) {
    Stems image_stems;
    for (const ImageEntry& entry : entries) {
        const std::string stem = image_stem(entry.files.image);
        const auto name = are_channels ? channel_name(stem) : std::nullopt;
        image_stems.push_back(name ? name->sample : stem);
    }
    Stems mask_stems(masks.size());
    std::ranges::transform(masks, mask_stems.begin(), image_stem);

    const auto candidates = match_stems(image_stems, mask_stems);
    std::vector<std::optional<std::size_t>> owners(masks.size());
    for (std::size_t place = 0; place < entries.size(); ++place) {
        ImageEntry& entry = entries[place];
        for (const std::size_t mask : candidates[place]) {
            if (!entry.files.mask.empty()) {
                entry.fault =
                    fmt::format("has two masks, {} and {}", entry.files.mask, masks[mask]);
            }
            entry.files.mask = masks[mask];
            const std::size_t owner = owners[mask].value_or(place);
            if (image_stems[owner] != image_stems[place]) {
                entries[owner].fault = entry.fault =
                    fmt::format("its mask {} may belong to {} or to {}", masks[mask],
                                entries[owner].files.image, entry.files.image);
            }
            owners[mask] = owner;
        }
    }
    std::vector<std::string> lone;
    for (std::size_t mask = 0; mask < masks.size(); ++mask) {
        if (!owners[mask]) {
            lone.push_back(masks[mask]);
        }
    }
    return lone;
}

}  // namespace tidemark
