#include "engine/data/sources/images/folder_tree.h"

#include "engine/data/sources/images/image_reader.h"
#include "engine/data/sources/listing.h"
#include "engine/support/error.h"

namespace tidemark {

FolderTree list_images(const std::filesystem::path& root, const std::filesystem::path& path) {
    if (constexpr int deepest = 16; std::distance(path.begin(), path.end()) > deepest) {
        reject("{} is more than {} folders deep; does a link lead in a circle?", path.string(),
               deepest);
    }
    FolderTree tree{path};
    Listing listing(root / path);
    for (std::string& name : listing.files) {
        if (image_kind(root / path / name) == ImageKind::none) {
            tree.stray_files.push_back((path / name).string());
        } else {
            tree.images.push_back(std::move(name));
        }
    }
    for (const std::string& name : listing.folders) {
        FolderTree inner = list_images(root, path / name);
        if (inner.images.empty() && inner.folders.empty()) {
            tree.stray_folders.push_back(inner.path.string());
        } else {
            tree.folders.push_back(std::move(inner));
        }
    }
    return tree;
}

}  // namespace tidemark
