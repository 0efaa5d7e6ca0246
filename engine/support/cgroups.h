#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

// /proc and /sys are looked for under `root`.

namespace tidemark {

/// The folders of this process's cgroup for a controller, such as "memory", and of all above it.
/// Not all need exist, as a container may see only the top.
std::vector<std::filesystem::path> cgroup_folders(std::string_view controller,
                                                  const std::filesystem::path& root);

/// How many cores' time those allow, rounded up. Empty if they set no quota.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace tidemark
