#include "engine/interop/huggingface/image_processor.h"
#include "engine/interop/huggingface/labels.h"
#include "engine/interop/huggingface/published_form.h"
#include "engine/interop/whole_tensors.h"

namespace tidemark::interop {

namespace {

/// A tied head that is merged with its adapter no longer has the embedding's weight.
bool comes_untied(const PublishedForm& form) {
    const Node* head = form.snapshot->model.graph.find("head");
    const bool unties =
        head != nullptr && !head->reference().empty() && head->properties.contains("lora");
    if (unties && form.network.task != Task::causal_lm) {
        reject("its head is tied and has an adapter, which only a causal model's may");
    }
    return unties;
}

void stage_merged_weights(Staging& staging, const PublishedForm& form) {
    WeightTypes own = form.snapshot->weights.types();
    std::erase_if(own, [](const auto& entry) { return is_adapter_weight(entry.first); });
    if (comes_untied(form)) {
        own["head.weight"] = own.at("embed.weight");
    }
    Weights kept;
    for (const auto& [name, tensor] : form.pedigree.kept) {
        kept[form.stored_name(name)] = tensor;
    }
    // Several of our weights may make one of theirs.
    const Bindings& bindings = form.network.blocks.bindings();
    WeightTypes types = types_of(kept);
    std::multimap<std::string, std::string> parts;
    for (const auto& [name, type] : own) {
        const Binding binding = binding_of(bindings, name);
        types[form.stored_name(binding.name)] = {binding.published_shape(type.shape)};
        parts.emplace(form.stored_name(binding.name), name);
        if (const std::string stored = form.stored_name(binding.name);
            stored.ends_with(".running_mean")) {
            // transformers would report it as missing.
            types[stored.substr(0, stored.rfind('.')) + ".num_batches_tracked"] = {{}, DType::i32};
        }
    }
    const auto assemble = [&](const std::string& name) {
        Tensor tensor = kept.contains(name) && kept.at(name).type() == types.at(name)
                            ? kept.at(name)
                            : Tensor(types.at(name));
        for (auto [part, end] = parts.equal_range(name); part != end; ++part) {
            binding_of(bindings, part->second).insert(form.merged(part->second), tensor);
        }
        return tensor;
    };
    save_safetensors(staging.add(merged_weights_file), types, whole_tensors(assemble),
                     as_metadata("{}"));
}

Json merged_config(const PublishedForm& form) {
    const Model& model = form.snapshot->model;
    const Network& network = form.network;
    const Shape size = without_batch(network.input);
    Json config = form.pedigree.config;
    write_labels(config, form.family, network.classifies() ? network.classes.integer() : 0,
                 form.snapshot->description.classes,
                 model.graph.of_type("output").front()->properties.at("loss").text());
    if (form.family.is_timm()) {
        config["pretrained_cfg"].update(
            ImageProcessor::of_model(model).for_timm(network.input.front()));
        if (network.grid) {
            config["model_args"]["img_size"] = size;
        }
        return config;
    }
    config["architectures"] = Json::array({form.family.class_for(network.task)});
    config[config.contains("dtype") ? "dtype" : "torch_dtype"] = "float32";
    if (comes_untied(form)) {
        config["tie_word_embeddings"] = false;
    }
    if (network.grid) {
        if (form.family.type == "dinov2" && size[0] != size[1]) {
            reject("transformers' DINOv2 has positions for square images only");
        }
        config["image_size"] = size[0] == size[1] ? Json(size[0]) : Json(size);
    }
    return config;
}

}  // namespace

std::vector<std::string> stage_merged(Staging& staging, const PublishedForm& form) {
    stage_json(staging, "config.json", merged_config(form));
    form.stage_preprocessing(staging);
    stage_merged_weights(staging, form);
    if (form.network.task == Task::features &&
        (form.family.type == "bert" || form.family.type == "vit")) {
        return {"it has no pooler, so load it with add_pooling_layer=False"};
    }
    return {};
}

}  // namespace tidemark::interop
