#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark::interop {

/// Files that enter a folder only once all of them are written. Without commit(), nothing changes.
class Staging {
public:
    /// The folder need not exist yet. Throws an InputError if it cannot be written to.
    explicit Staging(std::filesystem::path folder);
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging();

    /// Where to write the file of this name, which may lie in a subfolder.
    std::filesystem::path add(const std::string& name);
    void write(const std::string& name, std::string_view content);
    /// A file that goes when the others come.
    void retire(std::string name) { retired_.push_back(std::move(name)); }

    /// Keeps a copy of the file of that name, if the draft would replace it by another. Returns the
    /// copy's name, or else nothing.
    std::optional<std::string> keep_if_edited(const std::string& name);

    /// The paths that the files will have.
    std::vector<std::filesystem::path> files() const;
    /// Whether that file's place is free, or holds the same bytes already.
    bool loses_nothing(const std::filesystem::path& file) const;

    /// Moves the files into the folder, and returns the paths that it has there. An
    /// absent folder appears whole; in another, the files are renamed one by one.
    std::vector<std::filesystem::path> commit();

private:
    std::filesystem::path draft_of(const std::filesystem::path& file) const;

    std::filesystem::path folder_;
    std::filesystem::path drafts_;
    std::vector<std::string> retired_;
};

}  // namespace tidemark::interop
