#include "engine/interop/huggingface/published_form.h"

#include "engine/compiler/frontend/freeze.h"
#include "engine/interop/huggingface/image_processor.h"
#include "engine/interop/huggingface/peft.h"
#include "engine/io/tokenizer/tokenizer_files.h"
#include "engine/model/data_settings.h"
#include "engine/model/edits.h"
#include "engine/model/model_file.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// Only what decides the predictions.
Graph arithmetic_of(const Model& model) {
    Graph graph = parse_model(format_model(model)).graph;  // in which 8.0 is 8
    remove_nodes_if(graph, [](const Node& node) {
        return node.type == "dropout" || node.type == "drop_path" || node.type == "output";
    });
    for_each_node(graph, [](Node& node) {
        for (const char* key : {"lora", "lora_alpha", "frozen", "lr_factor", "buffers", "bypass",
                                "dims", "dropout", "momentum", "std", "initial"}) {
            node.properties.erase(key);
        }
        erase_defaults(node);
    });
    return graph;
}

void check_same_arithmetic(const Graph& own, const Graph& published, const std::string& prefix) {
    for (const Node& node : own.nodes) {
        const Node* twin = published.find(node.id);
        if (twin == nullptr || twin->type != node.type || twin->sources != node.sources ||
            twin->properties != node.properties ||
            (node.type == "group" &&
             twin->lists.at("nodes").result != node.lists.at("nodes").result)) {
            reject("block '{}{}' was added or changed", prefix, node.id);
        }
        for (const auto& [key, list] : node.lists) {
            check_same_arithmetic(list, twin->lists.at(key), list_prefix(prefix + node.id, key));
        }
    }
    if (own.nodes.size() != published.nodes.size()) {
        reject("a block was removed{}", prefix.empty() ? "" : " from '" + prefix + "'");
    }
}

Pedigree pedigree_in(const std::string& pretrained) {
    if (pretrained.empty()) {
        reject(
            "its weights do not descend from an imported Hugging Face or timm model, so there is "
            "no config to export it with");
    }
    return within("the record of its source", [&] { return parse_pedigree(pretrained); });
}

}  // namespace

PublishedForm::PublishedForm(const Snapshot& of, const std::string& pretrained)
    : snapshot(&of),
      pedigree(pedigree_in(pretrained)),
      family(find_family(Config(pedigree.config))) {
    try {
        const Shape& input = of.inputs.front().type.shape;
        if (of.has_several_ports() || input.size() != (family.takes_text() ? 1 : 3)) {
            reject("it has other inputs or outputs");
        }
        const Node* head = of.model.graph.find("head");
        network = build_network(
            family, Config(pedigree.config), pedigree.task,
            head != nullptr && head->type == "dense" ? head->properties.at("features") : 1, input);
        BlockList published = network.blocks;
        published.add("out", "output", {{"loss", "mse"}});
        check_same_arithmetic(arithmetic_of(of.model),
                              arithmetic_of(freeze({.graph = published.graph()}, nullptr)), "");
    } catch (const InputError& error) {
        reject(
            "is no longer a network that the config of {} describes: {}. ONNX and PyTorch take any "
            "network",
            printable(pedigree.source), error.what());
    }
}

std::string PublishedForm::stored_name(const std::string& name) const {
    return pedigree.task == Task::features && name.starts_with(family.prefix)
               ? name.substr(family.prefix.size())
               : name;
}

double PublishedForm::alpha_over_rank(const std::string& layer) const {
    const std::vector<std::string_view> path = split(layer, '.');
    const Node* node = snapshot->model.graph.find(path.front());
    for (std::size_t step = 2; node->type == "group"; step += 2) {
        node = node->lists.at("nodes").find(path.at(step));
    }
    const double rank = node->properties.at("lora").number();
    return node->properties.contains("lora_alpha")
               ? node->properties.at("lora_alpha").number() / rank
               : 1;
}

Tensor PublishedForm::merged(const std::string& name) const {
    const std::string layer = name.substr(0, name.rfind('.'));
    const ExportedWeights& weights = snapshot->weights;
    Tensor weight =
        weights.read(name == "head.weight" && !weights.contains(name) ? "embed.weight" : name);
    if (name.ends_with(".weight") && weights.contains(layer + ".lora_A.weight")) {
        merge_lora(weight, weights.read(layer + ".lora_A.weight"),
                   weights.read(layer + ".lora_B.weight"), alpha_over_rank(layer));
    }
    if (const Postprocessor& answer = snapshot->outputs.front().answer; answer.scales_back()) {
        if (!weights.contains("head.bias")) {
            reject("its targets are standardised, and it has no bias in a head to undo that");
        }
        const auto& [mean, deviation] = answer.target_normalization;
        for (std::size_t place = 0; layer == "head" && place < weight.floats().size(); ++place) {
            const std::size_t output = place * mean.size() / weight.floats().size();
            weight.floats()[place] = static_cast<float>(weight.floats()[place] * deviation[output] +
                                                        (name == "head.bias" ? mean[output] : 0));
        }
    }
    return weight;
}

void PublishedForm::stage_preprocessing(Staging& staging) const {
    for (const auto& [name, text] : read_tokenizer_files(DataSettings(snapshot->model).tokenizer)) {
        staging.write(name, text);
    }
    if (family.takes_text() || family.is_timm()) {
        return;
    }
    const ImageProcessor own = ImageProcessor::of_model(snapshot->model);
    const bool is_published =
        !pedigree.processor.is_null() &&
        ImageProcessor::of_transformers(Config(pedigree.processor), family) == own;
    stage_json(staging, "preprocessor_config.json",
               is_published ? pedigree.processor : own.for_transformers());
}

void stage_json(Staging& staging, const std::string& name, const Json& json) {
    staging.write(name, json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace tidemark::interop
