#pragma once

#include <string>
#include <vector>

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

}  // namespace tidemark::testing
