#include "engine/support/cgroups.h"

#include <algorithm>
#include <fstream>

#include "engine/support/text.h"

namespace tidemark {

std::vector<std::filesystem::path> cgroup_folders(std::string_view controller,
                                                  const std::filesystem::path& root) {
    std::vector<std::filesystem::path> folders;
    // Each line is "ID:CONTROLLERS:PATH", and version 2 names no controllers.
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const std::vector<std::string_view> parts = split(line, ':');
        if (parts.size() < 3 ||
            (!parts[1].empty() && std::ranges::count(split(parts[1], ','), controller) == 0)) {
            continue;
        }
        std::filesystem::path folder = root / "sys/fs/cgroup" / parts[1];
        for (const std::filesystem::path& part : std::filesystem::path(parts[2])) {
            folders.push_back(folder /= part.relative_path());
        }
    }
    return folders;
}

std::optional<int> cpu_quota(const std::filesystem::path& root) {
    std::optional<int> least;
    for (const std::filesystem::path& folder : cgroup_folders("cpu", root)) {
        std::int64_t time = 0;
        std::int64_t period = 0;
        if (!(std::ifstream(folder / "cpu.max") >> time >> period)) {
            std::ifstream(folder / "cpu.cfs_quota_us") >> time;
            std::ifstream(folder / "cpu.cfs_period_us") >> period;
        }
        if (time > 0 && period > 0) {
            const auto cores = static_cast<int>((time + period - 1) / period);
            least = std::min(least.value_or(cores), cores);
        }
    }
    return least;
}

}  // namespace tidemark
