#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tidemark {

/// What a run's run.json says of it.
struct RunInfo {
    /// From the run's folder, so that a project can be copied or moved whole.
    std::filesystem::path data;
    /// The weights that it started from, from its folder too; empty for the seed's.
    std::filesystem::path started_from;
    /// Whether `patience` ended it, so that its best weights stand for it.
    bool stopped_early = false;
    /// Each KEY=VALUE that was applied to its source.
    std::vector<std::string> settings;
    /// How it diverged, if it did.
    std::string failure;
};

/// Of a run that has no such file, what its checkpoint tells. Throws an InputError that names the
/// file.
RunInfo read_run_info(const std::filesystem::path& folder);
void write_run_info(const std::filesystem::path& folder, const RunInfo& info);

/// Moves a run that nobody is training to a free place, from which it still finds its data and the
/// weights that it started from. Throws a filesystem error, and then the run is still where it was.
void move_run(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tidemark
