#pragma once

#include <deque>
#include <span>

#include "engine/data/sources/images/image_reader.h"
#include "engine/data/sources/images/layout.h"

namespace tidemark {

struct ImageEntry {
    ImageFiles files;
    /// Its class's number; -1 for none.
    int label = -1;
    /// Why it cannot be read, if its files' names show that.
    std::string fault;
};

using ImageEntries = std::deque<ImageEntry>;

/// Entries in little more memory than their names take, as a folder may hold millions.
class PackedEntries {
public:
    explicit PackedEntries(ImageEntries entries);

    std::int64_t size() const { return std::ssize(labels_); }
    ImageEntry operator[](std::int64_t index) const;

private:
    /// For each entry its fault, mask and images, parted by zero bytes.
    std::string text_;
    std::vector<std::size_t> starts_{0};
    std::vector<int> labels_;
};

/// Whether a group's masks are named for its images without their channels' numbers.
bool has_masks_for_channels(const ImageGroup& group);

/// One for each image or, if they `are_channels`, for each set of "a_0000", "a_0001" and so on.
ImageEntries entries_of(std::span<const std::string> images, bool are_channels);

/// Gives each entry its mask, by name. Returns the masks that belong to none.
std::vector<std::string> pair_masks(ImageEntries& entries, std::span<const std::string> masks,
                                    bool are_channels);

}  // namespace tidemark
