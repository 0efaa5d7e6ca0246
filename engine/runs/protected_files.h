#pragma once

#include <filesystem>
#include <span>

#include "engine/model/data_settings.h"

namespace tidemark {

/// Throws an InputError if writing one of `outputs` would replace a run's own file or a file of the
/// model's data; or, for a folder, would put files among the data's.
void check_replaces_nothing(std::span<const std::filesystem::path> outputs,
                            const DataSettings& data);

/// The same for the samples to predict on. An earlier prediction may lie where their targets would.
void check_spares_samples(const std::filesystem::path& output, const DataSettings& samples);

}  // namespace tidemark
