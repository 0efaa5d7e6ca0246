#pragma once

#include "engine/data/dataset.h"

namespace tidemark {

/// Tells on standard error what was inferred and skipped.
Dataset announced(Dataset data);

/// Empty for any name but a split's, such as "all".
std::optional<Split> split_named(std::string_view name);

/// Throws an InputError that names the model's file if it has no data.
void check_names_data(const DataSettings& settings, const std::filesystem::path& model);

/// "reading 1,200 of 5,000" on a terminal, until the work is done.
Monitor counter(std::string activity);

}  // namespace tidemark
