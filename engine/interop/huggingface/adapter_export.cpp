#include "engine/interop/huggingface/peft.h"
#include "engine/interop/huggingface/published_form.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// One of the publisher's layers, and by their parts those of ours that make it and have adapters.
struct AdaptedLayer {
    Binding binding;
    std::map<std::int64_t, std::string> parts;
};

std::map<std::string, AdaptedLayer> adapted_layers(const PublishedForm& form) {
    constexpr std::string_view ending = ".lora_A.weight";
    std::map<std::string, AdaptedLayer> layers;
    for (const auto& [name, type] : form.snapshot->weights.types()) {
        if (!name.ends_with(ending)) {
            continue;
        }
        const std::string layer = name.substr(0, name.size() - ending.size());
        const Binding& binding = form.network.blocks.bindings().at(layer);
        if (!binding.is_linear()) {
            reject(
                "'{}' has an adapter, but is a head or a convolution to PEFT; export it as "
                "huggingface",
                layer);
        }
        AdaptedLayer& adapted = layers[form.stored_name(module_name(form.family, binding))];
        adapted.binding = binding;
        // Its module may be one part of what its file has fused.
        if (module_name(form.family, binding) !=
            module_name(form.family, {binding.name, {}, 1 - binding.part})) {
            adapted.binding.parts = 1;
        }
        adapted.parts[binding.part % adapted.binding.parts] = layer;
    }
    return layers;
}

/// The adapters of a fused layer's parts are one of their summed rank, with a block-diagonal B.
std::pair<Tensor, Tensor> fuse_adapters(const PublishedForm& form, const AdaptedLayer& layer,
                                        double scale) {
    std::vector<float> downs;
    for (const auto& [part, name] : layer.parts) {
        const Tensor a = form.snapshot->weights.read(name + ".lora_A.weight");
        downs.insert(downs.end(), a.floats().begin(), a.floats().end());
    }
    const Shape own =
        form.snapshot->weights.types().at(layer.parts.begin()->second + ".weight").shape;
    const std::int64_t rank = std::ssize(downs) / own[1];
    Tensor ups(TensorType{{layer.binding.parts * own[0], rank}});
    std::int64_t first = 0;
    for (const auto& [part, name] : layer.parts) {
        const Tensor b = form.snapshot->weights.read(name + ".lora_B.weight");
        const auto factor = static_cast<float>(form.alpha_over_rank(name) / scale);
        const std::int64_t width = b.shape()[1];
        for (std::int64_t place = 0; place < std::ssize(b.floats()); ++place) {
            ups.floats()[(part * own[0] + place / width) * rank + first + place % width] =
                factor * b.floats()[place];
        }
        first += width;
    }
    return {Tensor({rank, own[1]}, std::move(downs)), std::move(ups)};
}

/// Adds what PEFT calls `modules_to_save`, and returns their names.
std::vector<std::string> save_trained_blocks(const PublishedForm& form, Weights& tensors) {
    const auto read = [&](const std::string& name) { return form.snapshot->weights.read(name); };
    std::vector<std::string> modules;
    for (const auto& [block, hash] : hash_by_block(form.snapshot->weights.types(), read)) {
        const bool is_head = std::ranges::count(form.network.head, block) > 0;
        const auto published = form.pedigree.hashes.find(block);
        if (published != form.pedigree.hashes.end() && published->second == hash &&
            !(is_head && form.network.classifies())) {
            continue;
        }
        if (!is_head && std::ranges::count(form.network.optional, block) == 0) {
            reject(
                "the weights of '{}' are no longer those of {}, so an adapter would not do; "
                "export it as huggingface",
                block, printable(form.pedigree.source));
        }
        modules.push_back(form.network.blocks.bindings().at(block).name);
        for (const std::string leaf : {".weight", ".bias"}) {
            if (form.snapshot->weights.contains(block + leaf)) {
                tensors[fmt::format("{}{}{}", peft_prefix, modules.back(), leaf)] =
                    form.merged(block + leaf);
            }
        }
    }
    return modules;
}

}  // namespace

std::vector<std::string> stage_adapter(Staging& staging, const PublishedForm& form) {
    const std::map<std::string, AdaptedLayer> layers = adapted_layers(form);
    if (layers.empty()) {
        reject("has no LoRA adapter for PEFT; export it as huggingface");
    }
    const std::string& first = layers.begin()->second.parts.begin()->second;
    const std::int64_t rank =
        form.snapshot->weights.types().at(first + ".lora_A.weight").shape.front();
    const double scale = form.alpha_over_rank(first) > 0 ? form.alpha_over_rank(first) : 1;
    const std::map<Task, const char*> task_types{{Task::features, "FEATURE_EXTRACTION"},
                                                 {Task::classification, "SEQ_CLS"},
                                                 {Task::token_classification, "TOKEN_CLS"},
                                                 {Task::causal_lm, "CAUSAL_LM"}};
    Json config{
        {"peft_type", "LORA"},
        {"base_model_name_or_path", form.pedigree.source},
        {"task_type", form.family.takes_text() && task_types.contains(form.pedigree.task)
                          ? Json(task_types.at(form.pedigree.task))
                          : Json()},
        {"r", rank},
        {"lora_alpha", scale * static_cast<double>(rank)},
        {"fan_in_fan_out", layers.begin()->second.binding.layout == Binding::Layout::transposed},
        {"inference_mode", true}};
    Weights tensors;
    std::vector<std::string> notices;
    for (const auto& [module, layer] : layers) {
        auto [a, b] = fuse_adapters(form, layer, scale);
        config["target_modules"].push_back(module);
        if (const std::int64_t own = a.shape().front(); own != rank) {
            config["rank_pattern"][module] = own;
            config["alpha_pattern"][module] = scale * static_cast<double>(own);
        }
        tensors[fmt::format("{}{}.lora_A.weight", peft_prefix, module)] = std::move(a);
        tensors[fmt::format("{}{}.lora_B.weight", peft_prefix, module)] = std::move(b);
    }
    if (const std::vector<std::string> modules = save_trained_blocks(form, tensors);
        !modules.empty()) {
        config["modules_to_save"] = modules;
        notices.push_back(
            fmt::format("load its base with num_labels={}", form.network.classes.integer()));
    }
    save_safetensors(staging.add(adapter_weights_file), tensors, as_metadata("{}"));
    stage_json(staging, "adapter_config.json", config);
    form.stage_preprocessing(staging);
    return notices;
}

}  // namespace tidemark::interop
