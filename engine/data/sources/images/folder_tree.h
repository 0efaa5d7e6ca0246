#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tidemark {

/// The images in and below a folder.
struct FolderTree {
    /// From the data's folder.
    std::filesystem::path path;
    /// By name.
    std::vector<std::string> images;
    /// Those that have an image in or below them.
    std::vector<FolderTree> folders;
    /// The paths of the other files, and of the other folders.
    std::vector<std::string> stray_files;
    std::vector<std::string> stray_folders;

    std::string name() const { return path.filename().string(); }
};

/// Throws an InputError if a folder cannot be listed, or lies too deep.
FolderTree list_images(const std::filesystem::path& root, const std::filesystem::path& path = {});

}  // namespace tidemark
