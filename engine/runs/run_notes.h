#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tidemark {

/// What its user has written about a run. It has a file of its own, which training never touches.
struct RunNotes {
    std::string note;
    std::vector<std::string> tags;

    bool operator==(const RunNotes&) const = default;
};

/// Empty if there are none. Throws an InputError that names the file.
RunNotes read_run_notes(const std::filesystem::path& folder);
void write_run_notes(const std::filesystem::path& folder, const RunNotes& notes);

}  // namespace tidemark
