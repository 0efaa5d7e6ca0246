#pragma once

#include "engine/data/source.h"

namespace tidemark {

// Arrays are found by their usual names: x and y, x_train and y_train, train_images and
// train_labels, and the like. Errors name the file.

Source read_npz(const DataSettings& settings, bool needs_targets);

bool is_npy_folder(const DataSettings& settings);
Source read_npy_folder(const DataSettings& settings, bool needs_targets);

/// The arrays that a folder is read from, or the targets beside one file of inputs.
std::vector<std::filesystem::path> npy_files(const std::filesystem::path& path);

/// An .npy file of inputs, with its targets beside it.
Source read_npy_pair(const DataSettings& settings, bool needs_targets);

}  // namespace tidemark
