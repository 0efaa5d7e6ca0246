#pragma once

#include <string_view>

namespace tidemark::testing {

/// Reads the bytes as a file of a format, which is the name of a folder in tests/fuzz/seeds. Any
/// input may be refused with an InputError; every other exception is a finding.
void read_as(std::string_view format, std::string_view bytes);

}  // namespace tidemark::testing
