#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark::interop {

/// The body of the nn.Module that runs one list of blocks on one shape.
struct ClassCode {
    /// The lines of `__init__` and of `forward`.
    std::vector<std::string> layers;
    std::vector<std::string> statements;
    /// Whether `__init__` takes the input's `channels`.
    bool takes_channels = false;
    /// Those of `forward`, and its result's type.
    std::string parameters = "x: Tensor";
    std::string returns = "Tensor";

    bool operator==(const ClassCode&) const = default;
};

/// One repeat of a list.
struct RepeatCode {
    ClassCode code;
    Shape input;
    Shape output;
};

/// One class for repeats that differ only by their input's channels; empty if they differ
/// otherwise.
std::optional<ClassCode> generalized(const std::vector<RepeatCode>& repeats);

std::string format_class(const std::string& name, const std::string& docstring,
                         const ClassCode& code);

}  // namespace tidemark::interop
