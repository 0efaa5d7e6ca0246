#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/source.h"

namespace tidemark {

// The files with which a segmentation task describes itself. Errors are InputErrors that name them.

struct TaskLabels {
    /// By number. One that has no name is called by its number.
    std::vector<std::string> names;
    /// nnU-Net's label for what nobody has labelled.
    std::optional<std::int64_t> ignored;
};

std::filesystem::path label_file(const std::filesystem::path& task);
/// From a dataset.json, if there is one: the Decathlon has {"1": "liver"}, and nnU-Net {"liver":
/// 1}.
TaskLabels read_task_labels(const std::filesystem::path& task);

std::filesystem::path split_list(const std::filesystem::path& task, Split split);
/// Each image's split, by its stem, as Pascal VOC lists them. Empty without a training list.
std::map<std::string, Split> read_split_lists(const std::filesystem::path& task);

}  // namespace tidemark
