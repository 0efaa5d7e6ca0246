#include "engine/interop/huggingface/labels.h"

namespace tidemark::interop {

namespace {

std::string placeholder_label(std::size_t number) {
    return fmt::format("LABEL_{}", number);
}

}  // namespace

std::int64_t count_labels(const Family& family, const Config& config) {
    if (family.is_timm()) {
        return config.size("num_classes",
                           config.section("pretrained_cfg").size("num_classes", 1000));
    }
    const std::int64_t named = std::ssize(config.section("id2label").json());
    return named > 0 ? named : config.size("num_labels", 2);
}

std::vector<std::string> read_labels(const Family& family, const Config& config) {
    const std::string key = family.is_timm() ? "label_names" : "id2label";
    if (!config.has(key)) {
        return {};
    }
    // The library's own objects are searched in order, which a vocabulary of labels is too long
    // for.
    std::map<std::string, Json> by_number;
    for (const auto& item : config.json().at(key).items()) {
        by_number[item.key()] = item.value();
    }
    std::vector<std::string> names;
    bool are_placeholders = true;
    for (std::size_t number = 0; std::cmp_less(number, count_labels(family, config)); ++number) {
        const Json& name = by_number[std::to_string(number)];
        if (!name.is_string() && !name.is_number()) {
            config.refuse(key, fmt::format("it must name the class {}", number));
        }
        names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
        are_placeholders = are_placeholders && names.back() == placeholder_label(number);
    }
    return are_placeholders ? std::vector<std::string>() : names;
}

std::string loss_for(Task task, const PropertyValue& classes, const Config& config) {
    const std::string problem = task == Task::classification ? config.text("problem_type") : "";
    if (problem == "multi_label_classification") {
        return "binary_cross_entropy";
    }
    const bool regresses =
        problem == "regression" || (task == Task::classification && classes == 1);
    return regresses || task == Task::features ? "mse" : "cross_entropy";
}

Json without_labels(Json config) {
    for (const char* key : {"id2label", "label2id", "num_labels", "_num_labels", "problem_type",
                            "label_names", "label_descriptions", "_name_or_path"}) {
        config.erase(key);
    }
    return config;
}

void write_labels(Json& config, const Family& family, std::int64_t count,
                  std::vector<std::string> names, const std::string& loss) {
    const bool are_named = std::ssize(names) == count;
    if (family.is_timm()) {
        config["num_classes"] = config["pretrained_cfg"]["num_classes"] = count;
        config["pretrained_cfg"] = without_labels(config["pretrained_cfg"]);
        if (config.contains("model_args")) {
            config["model_args"].erase("num_classes");
        }
        if (are_named && count > 0) {
            config["label_names"] = names;
        }
        return;
    }
    if (count == 0) {
        return;
    }
    std::map<std::string, std::string> by_number;
    std::map<std::string, std::size_t> by_name;
    for (std::size_t number = 0; std::cmp_less(number, count); ++number) {
        const std::string name = are_named ? std::move(names[number]) : placeholder_label(number);
        by_number[std::to_string(number)] = name;
        by_name[name] = number;
    }
    config["id2label"] = by_number;
    config["label2id"] = by_name;
    if (loss != "cross_entropy") {
        config["problem_type"] =
            loss == "binary_cross_entropy" ? "multi_label_classification" : "regression";
    }
}

}  // namespace tidemark::interop
