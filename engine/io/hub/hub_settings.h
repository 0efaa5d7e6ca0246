#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace tidemark {

/// What the environment says, read as huggingface_hub reads it.
struct HubSettings {
    HubSettings();

    /// Without a slash at the end.
    std::string endpoint;
    std::filesystem::path cache;
    bool is_offline;
    /// The rest may be empty.
    std::string token;
    std::string certificates;
    /// libcurl reads the other proxy variables itself.
    std::string http_proxy;
    /// How long the server may be silent, about a file and within one.
    std::chrono::seconds head_timeout;
    std::chrono::seconds download_timeout;
};

}  // namespace tidemark
