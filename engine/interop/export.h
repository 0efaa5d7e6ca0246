#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/run_config.h"
#include "engine/support/monitor.h"

namespace tidemark {

enum class ExportFormat {
    frozen,       ///< a model file, with its weights beside it
    onnx,         ///< one file
    pytorch,      ///< a folder
    huggingface,  ///< a folder for `from_pretrained`
    peft,         ///< the same with the LoRA adapters alone
};

struct ExportJob {
    RunConfig config;
    /// Settles what neither the model nor its weights do. A frozen model needs none.
    std::optional<DataSpec> data;
    ExportFormat format = ExportFormat::frozen;
    std::filesystem::path out;
    /// Adds a sample input, Tidemark's output for it, and a script that checks them.
    bool with_sample = false;
    /// For PyTorch: adds the model's data, whose path must be absolute, as arrays for train.py.
    bool with_data = false;
    /// Lets ONNX and PyTorch leave with weights that were never trained or loaded. A frozen model
    /// always may, as the weights beside it say what they are.
    bool allows_untrained = false;
};

struct Exported {
    std::vector<std::filesystem::path> files;
    /// What the user might not expect, such as that the weights are untrained.
    std::vector<std::string> notices;
};

/// Replaces `out` once every file is written, and of other files only an earlier export's. Throws
/// an InputError that names the file at fault, or Stopped.
Exported export_model(const ExportJob& job, const Backend& backend, const Monitor& monitor = {});

}  // namespace tidemark
