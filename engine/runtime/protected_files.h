#pragma once

#include <filesystem>
#include <span>

#include "engine/model/data_settings.h"

namespace tidemark {

/// Throws an InputError if writing one of `outputs` would replace a file of one of these sets of
/// data, or a run's own file; or, for a folder, would put files among the data's.
void check_replaces_nothing(std::span<const std::filesystem::path> outputs,
                            std::span<const DataSettings> data);

}  // namespace tidemark
