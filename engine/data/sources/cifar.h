#pragma once

#include "engine/data/source.h"

namespace tidemark {

// The binary versions of CIFAR-10 and CIFAR-100, of which the fine labels are taken. Errors name
// the file.

bool is_cifar_batch(const std::filesystem::path& file);
Source read_cifar_batch(const std::filesystem::path& file);

bool is_cifar_folder(const std::filesystem::path& folder);
Source read_cifar_folder(const std::filesystem::path& folder);

}  // namespace tidemark
