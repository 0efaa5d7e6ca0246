#include "engine/interop/huggingface/family.h"

#include <algorithm>
#include <regex>

#include "engine/interop/huggingface/families/families.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

std::vector<Family> all_families() {
    const std::vector encoder{Task::token_classification, Task::masked_lm};
    const std::vector decoder{Task::causal_lm};
    constexpr std::string_view positions = "max_position_embeddings";
    return {
        {"resnet", "ResNet", "resnet.", "", {}, build_resnet},
        {"convnext", "ConvNext", "convnext.", "", {}, build_convnext},
        {"mobilenet_v1", "MobileNetV1", "mobilenet_v1.", "", {}, build_mobilenet_v1},
        {"mobilenet_v2", "MobileNetV2", "mobilenet_v2.", "", {}, build_mobilenet_v2},
        {"efficientnet", "EfficientNet", "efficientnet.", "", {}, build_efficientnet},
        {"vit", "ViT", "vit.", "", {}, build_vit},
        {"dinov2", "Dinov2", "dinov2.", "", {}, build_dinov2},
        {"bert", "Bert", "bert.", positions, encoder, build_bert},
        {"distilbert", "DistilBert", "distilbert.", positions, encoder, build_distilbert},
        {"gpt2", "GPT2", "transformer.", "n_positions", decoder, build_gpt2},
        {"llama", "Llama", "model.", positions, decoder, build_llama},
        {.type = timm_resnets, .build = build_timm_resnet},
        {.type = timm_convnexts, .build = build_timm_convnext},
        {.type = timm_mobilenets, .build = build_timm_mobilenet},
        {.type = timm_vits, .build = build_timm_vit},
    };
}

}  // namespace

void Network::add_classifier(const std::string& module, double dropout, bool has_bias) {
    if (task == Task::features) {
        return;
    }
    blocks.dropout(dropout);
    blocks.set_scope("");
    blocks
        .add("head", "dense",
             {{"features", classes},
              {"bias", has_bias},
              {"per_position", task == Task::token_classification}})
        .bind(module);
    mark_head();
}

std::string Family::class_for(Task task) const {
    const auto named = [&](std::string_view ending) {
        return fmt::format("{}{}", class_name, ending);
    };
    switch (task) {
    case Task::features:
        return named("Model");
    case Task::classification:
        return named(takes_text() ? "ForSequenceClassification" : "ForImageClassification");
    case Task::token_classification:
        return named("ForTokenClassification");
    case Task::masked_lm:
        return named("ForMaskedLM");
    case Task::causal_lm:
        break;
    }
    return named(type == "gpt2" ? "LMHeadModel" : "ForCausalLM");
}

Family find_family(const Config& config) {
    if (config.has("auto_map")) {
        config.refuse("auto_map", "Tidemark never runs a repository's code");
    }
    config.require("quantization_config", nullptr);
    const bool is_timm = config.has("architecture");
    const std::string key = is_timm ? "architecture" : "model_type";
    const std::string type = config.text(key).substr(0, 100);
    std::vector<std::string_view> known;
    for (const Family& family : all_families()) {
        if (family.is_timm() == is_timm &&
            std::regex_match(type, std::regex(family.type.begin(), family.type.end()))) {
            return family;
        }
        if (!family.is_timm()) {
            known.push_back(family.type);
        }
    }
    config.refuse(key, is_timm ? "of timm's models Tidemark imports the usual ResNets, ConvNeXts, "
                                 "MobileNets, EfficientNets and ViTs"
                               : "Tidemark imports " + joined(known, ", "));
}

Task published_task(const Family& family, const Config& config) {
    if (family.is_timm()) {
        return config.json().value("num_classes", Json()) == 0 ? Task::features
                                                               : Task::classification;
    }
    const Json classes = config.json().value("architectures", Json::array());
    const auto is_named = [&](Task task) {
        return std::ranges::count(classes, Json(family.class_for(task))) > 0;
    };
    if (is_named(Task::classification)) {
        return Task::classification;
    }
    const auto found = std::ranges::find_if(family.tasks, is_named);
    return found == family.tasks.end() ? Task::features : *found;
}

Network build_network(const Family& family, const Config& config, Task task, PropertyValue classes,
                      Shape input) {
    Network network{.task = task,
                    .classes = std::move(classes),
                    .input = std::move(input),
                    .blocks = BlockList(std::string(family.prefix))};
    network.blocks.add(family.takes_text() ? "tokens" : "image", "input",
                       {{"shape", PropertyValue(network.input)}, {"tokens", family.takes_text()}});
    family.build(config, network);
    return network;
}

}  // namespace tidemark::interop
