#pragma once

#include <string>
#include <vector>

#include "engine/support/bytes.h"
#include "engine/support/json.h"

namespace tidemark::testing {

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

/// Runs the built program, with no display. If `interrupt_on` is given, it gets Ctrl-C once it has
/// printed that.
Outcome run_tidemark(const std::vector<std::string>& arguments,
                     const std::string& interrupt_on = "");

/// What the program prints with --json. Throws if it fails.
Json json_of(std::vector<std::string> arguments);

/// The message, if the program ends with status 2 and prints no result.
std::string complaint(const std::vector<std::string>& arguments);

/// The most resident memory that the program has in one run. Throws if it fails.
Bytes most_memory_of(std::vector<std::string> arguments);

}  // namespace tidemark::testing
