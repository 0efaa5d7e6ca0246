#include "engine/model/diagnostic.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

std::string to_string(const Diagnostic& diagnostic) {
    return diagnostic.block.empty()
               ? diagnostic.message
               : fmt::format("block '{}': {}", diagnostic.block, diagnostic.message);
}

bool has_errors(const Diagnostics& diagnostics) {
    return std::ranges::count(diagnostics, Severity::error, &Diagnostic::severity) > 0;
}

void reject_errors(const Diagnostics& diagnostics) {
    std::vector<std::string> lines;
    for (const Diagnostic& diagnostic : diagnostics) {
        if (diagnostic.severity == Severity::error) {
            lines.push_back(to_string(diagnostic));
        }
    }
    if (!lines.empty()) {
        throw InputError(joined(lines, "\n"));
    }
}

}  // namespace tidemark
