#pragma once

#include <string>

namespace tidemark {

/// The reference page for every block and setting, in Markdown, from their declarations.
std::string block_reference();

}  // namespace tidemark
