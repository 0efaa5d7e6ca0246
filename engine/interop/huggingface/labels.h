#pragma once

#include "engine/interop/huggingface/family.h"

namespace tidemark::interop {

// What a config says of its head. Errors name the key.

std::int64_t count_labels(const Family& family, const Config& config);
/// Empty if they have no names, or only transformers' LABEL_0, LABEL_1 and so on.
std::vector<std::string> read_labels(const Family& family, const Config& config);
/// As an output block names it.
std::string loss_for(Task task, const PropertyValue& classes, const Config& config);

Json without_labels(Json config);
/// `names` may be empty.
void write_labels(Json& config, const Family& family, std::int64_t count,
                  std::vector<std::string> names, const std::string& loss);

}  // namespace tidemark::interop
