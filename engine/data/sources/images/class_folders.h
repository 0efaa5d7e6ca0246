#pragma once

#include "engine/data/sources/images/layout.h"

namespace tidemark {

/// Which class each group of a layout is.
struct ClassFolderNames {
    std::vector<std::string> names;
    /// For each group, its class's number; -1 for none.
    std::vector<int> labels;
    std::vector<std::string> notes;
};

/// Whether the folders above the place where images and masks part could be classes.
bool has_class_folders(const Layout& layout);

/// Throws an InputError if two levels of folders could be the classes, or a name is not UTF-8.
ClassFolderNames name_classes(const Layout& layout, const LayoutRules& rules);

}  // namespace tidemark
