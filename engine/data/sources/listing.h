#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tidemark {

/// The names in a folder, sorted, without hidden ones and what file managers leave behind.
struct Listing {
    /// Throws an InputError if the folder cannot be listed.
    explicit Listing(const std::filesystem::path& folder);

    std::vector<std::string> files;
    std::vector<std::string> folders;
};

}  // namespace tidemark
