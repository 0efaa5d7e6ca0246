#pragma once

#include <set>

#include "engine/data/source.h"
#include "engine/data/sources/images/folder_tree.h"

namespace tidemark {

/// The images at one place in a layout, and the masks that go with them.
struct ImageGroup {
    Split split = Split::training;
    /// The folders on the way that name neither a split nor a kind of file.
    std::vector<std::string> folders;
    /// How many of them come before images and masks part.
    std::size_t shared_folders = 0;
    /// Whether it is in a folder such as nnU-Net's imagesTr.
    bool is_of_a_task = false;
    /// Paths from the data's folder.
    std::vector<std::string> images;
    std::vector<std::string> masks;
};

/// What each folder of some data is for. A name such as "train" or "mask" may be a class's too, so
/// it counts only if the folders beside it bear it out.
struct Layout {
    std::vector<ImageGroup> groups;
    /// Where the images' folder first parts from the masks'.
    std::filesystem::path task_folder;
    /// The name of the first folder of masks.
    std::string mask_folder;
    /// Whether it is Pascal VOC's, where only some images have a mask.
    bool is_voc = false;
    /// Paths of what is left out.
    std::vector<std::string> unused;
    std::vector<std::string> strays;
};

struct LayoutRules {
    const ImageSettings& settings;
    /// By label_key().
    std::set<std::string> known_classes;
    /// Whether the model gives each sample a class, so that "label" and "manual" may be classes.
    bool expects_classes = false;
    /// Takes all that is below a known class's folder for its images.
    bool takes_classes_whole = false;
    /// Puts the images that are no part of the layout into the test split.
    bool takes_unused = false;
};

Layout find_layout(const FolderTree& tree, const LayoutRules& rules);

}  // namespace tidemark
