#pragma once

#include <string>
#include <vector>

namespace tidemark {

enum class Severity { warning, error };

struct Diagnostic {
    Severity severity = Severity::error;
    /// The path of the block at fault, such as "stage.conv1". Empty for the model as a whole.
    std::string block;
    std::string message;

    bool operator==(const Diagnostic&) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

/// "block 'stage.conv1': ...".
std::string to_string(const Diagnostic& diagnostic);

bool has_errors(const Diagnostics& diagnostics);

/// Throws an InputError with a line for each error, if there is one.
void reject_errors(const Diagnostics& diagnostics);

}  // namespace tidemark
