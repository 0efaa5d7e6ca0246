#pragma once

#include <string_view>

namespace tidemark::interop {

/// The text of a file in resources/export, such as "train.py".
std::string_view script(std::string_view name);

}  // namespace tidemark::interop
