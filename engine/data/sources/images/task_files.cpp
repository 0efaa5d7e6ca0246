#include "engine/data/sources/images/task_files.h"

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

bool is_there(const std::filesystem::path& file) {
    std::error_code ignored;
    return std::filesystem::exists(file, ignored);
}

}  // namespace

std::filesystem::path label_file(const std::filesystem::path& task) {
    return task / "dataset.json";
}

TaskLabels read_task_labels(const std::filesystem::path& task) {
    if (!is_there(label_file(task))) {
        return {};
    }
    const Json json = within(
        "dataset.json", [&] { return parse_json(read_file(label_file(task), 64 * mebibyte)); });
    const Json listed = json.is_object() ? json.value("labels", Json::object()) : Json::object();
    TaskLabels labels;
    for (const auto& [key, value] : listed.items()) {
        // Some write the number as text. A list of numbers is a region, and names no label.
        const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
        const bool is_by_number = value.is_string() && parse_finite(key).has_value();
        const double number = parse_finite(is_by_number ? key : text).value_or(-1);
        if (number < 0 || number > 65'535) {
            continue;
        }
        const auto label = static_cast<std::size_t>(number);
        while (labels.names.size() <= label) {
            labels.names.push_back(std::to_string(labels.names.size()));
        }
        labels.names[label] = is_by_number ? text : key;
        if (lower_case(labels.names[label]) == "ignore") {
            labels.ignored = static_cast<std::int64_t>(label);
        }
    }
    return labels;
}

std::filesystem::path split_list(const std::filesystem::path& task, Split split) {
    return task / "ImageSets/Segmentation" /
           BySplit<const char*>{{"train.txt", "val.txt", "test.txt"}}[split];
}

std::map<std::string, Split> read_split_lists(const std::filesystem::path& task) {
    std::map<std::string, Split> splits;
    for (const Split listed : all_splits) {
        const std::filesystem::path file = split_list(task, listed);
        if (!is_there(split_list(task, Split::training)) || !is_there(file)) {
            continue;
        }
        const std::string text =
            within(file.string(), [&] { return read_file(file, 64 * mebibyte); });
        for (const std::string_view line : split(text, '\n')) {
            splits.emplace(trimmed(line), listed);
        }
    }
    return splits;
}

}  // namespace tidemark
