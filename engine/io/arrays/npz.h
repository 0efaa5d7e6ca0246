#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "engine/io/arrays/array.h"

namespace tidemark {

bool may_be_npz(std::string_view start);

/// Arrays by name, each read when it is asked for.
using NamedArrays = std::map<std::string, std::function<Array()>>;

/// An archive as numpy.savez writes it, compressed or not. Errors name the array but not the file.
NamedArrays open_npz(const std::filesystem::path& file);

}  // namespace tidemark
