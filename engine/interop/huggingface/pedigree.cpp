#include "engine/interop/huggingface/pedigree.h"

#include "engine/data/identity.h"

namespace tidemark::interop {

namespace {

constexpr std::array<std::string_view, 5> task_names{
    "features", "classification", "token_classification", "masked_lm", "causal_lm"};

}  // namespace

std::string format_pedigree(const Pedigree& pedigree) {
    Json kept = Json::object();
    for (const auto& [name, tensor] : pedigree.kept) {
        kept[name] = {{"shape", tensor.shape()},
                      {"values", std::vector(tensor.floats().begin(), tensor.floats().end())}};
    }
    const Json json{{"source", pedigree.source},
                    {"config", pedigree.config},
                    {"processor", pedigree.processor},
                    {"task", task_names.at(static_cast<std::size_t>(pedigree.task))},
                    {"kept", kept},
                    {"hashes", pedigree.hashes}};
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Pedigree parse_pedigree(std::string_view text) {
    return read_json(text, [](const Json& json) {
        const auto* const task = std::ranges::find(task_names, json.at("task").get<std::string>());
        if (task == task_names.end()) {
            reject("names an unknown task");
        }
        Pedigree pedigree{.source = json.at("source"),
                          .config = json.at("config"),
                          .processor = json.at("processor"),
                          .task = static_cast<Task>(task - task_names.begin())};
        json.at("hashes").get_to(pedigree.hashes);
        for (const auto& [name, tensor] : json.at("kept").items()) {
            const Shape shape = counts_from(tensor.at("shape"));
            auto values = tensor.at("values").get<std::vector<float>>();
            if (element_count(shape) != std::ssize(values)) {
                reject("is damaged");
            }
            pedigree.kept[name] = Tensor(shape, std::move(values));
        }
        return pedigree;
    });
}

std::map<std::string, std::string> hash_by_block(
    const WeightTypes& weights, const std::function<Tensor(const std::string&)>& read) {
    std::map<std::string, std::string> hashes;
    for (const auto& [name, type] : weights) {
        if (!is_adapter_weight(name)) {
            std::string& hash = hashes[top_block_of(name)];
            hash = fmt::format("{:016x}",
                               hash_of(fmt::format("{} {}", hash, hash_of(read(name).chars()))));
        }
    }
    return hashes;
}

bool is_adapter_weight(std::string_view name) {
    return name.ends_with(".lora_A.weight") || name.ends_with(".lora_B.weight");
}

std::string top_block_of(const std::string& weight) {
    return weight.substr(0, weight.find('.'));
}

}  // namespace tidemark::interop
