#pragma once

#include "engine/data/dataset.h"

namespace tidemark {

// These show their progress on a terminal, and tell on standard error what was inferred and
// skipped.

Dataset load_aloud(const DataSettings& settings);
Dataset load_inputs_aloud(const DataSettings& settings);

/// Throws an InputError that names the model's file if it has no data.
void check_names_data(const DataSettings& settings, const std::filesystem::path& model);

/// "reading 1,200 of 5,000" on a terminal, until the work is done.
Monitor counter(std::string activity);

}  // namespace tidemark
