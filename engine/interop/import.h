#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/ir/shape.h"
#include "engine/support/error.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// The file leaves a size of its input free, and no shape was given.
class InputShapeNeeded : public InputError {
public:
    using InputError::InputError;
};

struct Imported {
    std::int64_t blocks = 0;
    std::int64_t parameters = 0;
    /// Of one sample.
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

/// Makes the run folder `run`, whole or not at all. `input` is one sample's shape, and may be empty
/// unless the file leaves a size free. Throws an InputError that names the file, with a line for
/// each node that cannot be imported.
Imported import_onnx(const std::filesystem::path& file, const std::filesystem::path& run,
                     const Shape& input = {}, const Monitor& monitor = {},
                     Preprocessing preprocessing = Preprocessing::none);

}  // namespace tidemark
