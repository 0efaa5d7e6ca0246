#pragma once

#include <filesystem>
#include <string_view>

#include "engine/data/source.h"

namespace tidemark {

bool may_be_npz(std::string_view start);

/// An archive with the arrays `x` and `y`, as numpy.savez writes it. Errors name the file.
Source read_npz(const std::filesystem::path& file);

/// Its `x` alone.
Array read_npz_inputs(const std::filesystem::path& file);

}  // namespace tidemark
