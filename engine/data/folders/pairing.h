#pragma once

#include <deque>
#include <span>

#include "engine/data/folders/layout.h"
#include "engine/data/pictures/picture.h"

namespace tidemark {

struct PictureEntry {
    PictureFiles files;
    /// Its class's number; -1 for none.
    int label = -1;
    /// Why it cannot be read, if its files' names show that.
    std::string fault;
};

using PictureEntries = std::deque<PictureEntry>;

/// Entries in little more memory than their names take, as a folder may hold millions.
class PackedEntries {
public:
    explicit PackedEntries(PictureEntries entries);

    std::int64_t size() const { return std::ssize(labels_); }
    PictureEntry operator[](std::int64_t index) const;

private:
    /// For each entry its fault, mask and pictures, parted by zero bytes.
    std::string text_;
    std::vector<std::size_t> starts_{0};
    std::vector<int> labels_;
};

/// Whether a group's masks are named for its pictures without their channels' numbers.
bool has_masks_for_channels(const PictureGroup& group);

/// One for each picture or, if they `are_channels`, for each set of "a_0000", "a_0001" and so on.
PictureEntries entries_of(std::span<const std::string> pictures, bool are_channels);

/// Gives each entry its mask, by name. Returns the masks that belong to none.
std::vector<std::string> pair_masks(PictureEntries& entries, std::span<const std::string> masks,
                                    bool are_channels);

}  // namespace tidemark
