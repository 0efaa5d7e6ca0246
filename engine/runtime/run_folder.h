#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/ir/tensor.h"
#include "engine/model/model.h"
#include "engine/runtime/reports.h"
#include "engine/support/files.h"

namespace tidemark {

/// Writes the files of one run. Each is whole at every moment.
class RunFolder {
public:
    /// Throws an InputError if the place is anything but absent or an empty folder.
    static void check_vacant(const std::filesystem::path& folder);

    static std::filesystem::path weights_in(const std::filesystem::path& folder);

    /// Takes the folder for this run alone.
    RunFolder(const std::filesystem::path& folder, const Model& frozen, std::string_view source);

    const std::filesystem::path& path() const { return folder_; }
    void log(const StepReport& report);
    void flush_metrics() const { metrics_.flush_to_disk(); }

private:
    std::filesystem::path folder_;
    NewFile metrics_;
};

/// What a user can give as MODEL: a model file, or a run folder.
struct OpenedModel {
    /// Its data's path is still relative to `file`.
    Model model;
    std::filesystem::path file;
    /// The file as it was written.
    std::string text;
    /// A run's latest weights; empty for a model file.
    std::filesystem::path weights;
};

/// Throws an InputError that names the file.
OpenedModel open_model(const std::filesystem::path& path);

}  // namespace tidemark
