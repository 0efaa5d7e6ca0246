#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/ir/shape.h"
#include "engine/model/property.h"
#include "engine/support/error.h"
#include "engine/support/monitor.h"

namespace tidemark {

class Backend;

/// The file leaves a size of its input free, and no shape was given.
class InputShapeNeeded : public InputError {
public:
    using InputError::InputError;
};

struct Imported {
    std::int64_t blocks = 0;
    std::int64_t parameters = 0;
    /// Of one sample. A head that is left to the data has no output yet, nor its parameters.
    Shape input;
    Shape output;
    /// What the user should know of it, a sentence each.
    std::vector<std::string> notes;
};

/// What is done to samples before they reach an imported network. An ONNX file does not say.
enum class Preprocessing {
    none,
    imagenet,
    /// None, or PreprocessingNeeded for another tool's network that takes colour images.
    undecided,
};

class PreprocessingNeeded : public InputError {
public:
    using InputError::InputError;
};

/// What is to train. With none of these, every weight does.
struct FineTuning {
    /// For a new head: a number, or "auto" for the data's.
    std::optional<PropertyValue> classes;
    /// The rank of an adapter on every linear layer but the head. Only they and a new head train.
    std::optional<std::int64_t> lora;
    bool head_only = false;

    bool operator==(const FineTuning&) const = default;
};

struct ImportJob {
    /// An ONNX file, a folder of transformers, timm or PEFT, or "hf:OWNER/NAME".
    std::string source;
    std::filesystem::path run;
    /// Of one sample. It may be empty, unless an ONNX file leaves a size free.
    Shape input;
    /// For an ONNX file.
    Preprocessing preprocessing = Preprocessing::none;
    FineTuning tuning;
};

/// Makes the run folder, whole or not at all. Progress is in bytes that are downloaded. Throws an
/// InputError that names the source, with a line for each part that cannot be imported.
Imported import_model(const ImportJob& job, const Monitor& monitor = {});

/// What a published model would take, as far as its small files tell.
struct ImportPreview {
    struct Way {
        FineTuning tuning;
        std::int64_t trained_parameters = 0;
        std::int64_t batch = 0;
        Shape input;
        /// Of a step, with ten classes in a new head.
        Bytes peak_bytes = 0;
    };

    Bytes download_bytes = 0;
    bool is_language_model = false;
    /// Of those that suit it: whole, LoRA and head only, with a new head and with its own.
    std::vector<Way> ways;
};

/// Fetches no weights. Throws as import_model() does.
ImportPreview preview_import(const std::string& source, const Backend& backend,
                             const Monitor& monitor = {});

}  // namespace tidemark
