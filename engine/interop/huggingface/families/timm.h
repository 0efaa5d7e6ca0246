#pragma once

#include "engine/interop/huggingface/config.h"

namespace tidemark::interop {

/// The groups of a regular expression that the config's `architecture` matches, from 1.
std::vector<std::string> parts_of_architecture(const Config& config, const char* pattern);

/// The config's `model_args`, with those that all families share counted as read. A family reads
/// the rest, and then refuses what is left.
Config timm_arguments(const Config& config, std::string_view pooling = "avg");

/// Stochastic depth that grows evenly from 0 at the first block to `rate` at the last.
double ramp(double rate, std::int64_t block, std::int64_t blocks);

}  // namespace tidemark::interop
