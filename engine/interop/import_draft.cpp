#include "engine/interop/import_draft.h"

#include "engine/analysis/weight_match.h"
#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/interop/whole_tensors.h"
#include "engine/model/data_settings.h"
#include "engine/model/model_file.h"
#include "engine/model/settings.h"
#include "engine/runs/provenance.h"
#include "engine/runs/run_folder.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

bool lies_in(const std::string& weight, const std::vector<std::string>& blocks) {
    return std::ranges::any_of(blocks,
                               [&](const std::string& block) { return is_within(weight, block); });
}

Lowering lower_draft(const Model& model) {
    Lowering lowering = lower(with_classes(model, 2), nullptr, Mode::prediction, 1);
    reject_errors(lowering.diagnostics);
    return lowering;
}

/// Gives the node, or those in it, adapters where they can have them, and freezes the rest.
/// Returns whether there were any.
bool add_adapters(Node& node, const std::string& prefix, const ImportDraft& draft,
                  std::int64_t rank) {
    if (node.type == "attention" || (node.type == "dense" && draft.is_linear(prefix + node.id))) {
        node.properties["lora"] = rank;
        return true;
    }
    Node adapted = node;
    bool has_any = false;
    for (auto& [key, list] : adapted.lists) {
        for (Node& inner : list.nodes) {
            has_any = add_adapters(inner, list_prefix(prefix + node.id + ".0", key), draft, rank) ||
                      has_any;
        }
    }
    if (has_any) {
        node = std::move(adapted);
    } else if (find_block(node.type)->has_weights) {
        node.properties["frozen"] = true;
    }
    return has_any;
}

Properties fine_tuning_settings(const Model& model, const FineTuning& tuning, double rate) {
    const DataSettings data(model);
    const bool writes_text = data.targets_next();
    const std::int64_t epochs = data.has_tokens ? 3 : 5;
    if (tuning.head_only) {
        rate = 3e-3;
    } else if (tuning.lora) {
        rate = writes_text ? 5e-4 : 1e-3;
    }
    return {{"optimizer", "adamw"},         {"lr", rate},    {"weight_decay", 0.01},
            {"schedule", "cosine"},         {"warmup", 0.3}, {"epochs", epochs},
            {"batch", writes_text ? 4 : 16}};
}

/// The publisher's preparation goes wherever the weights do.
DataDescription describe_draft(const Model& model, const std::vector<std::string>& classes) {
    const DataSettings settings(model);
    DataDescription description{.settings = settings.images.settled,
                                .input = settings.input,
                                .normalization = settings.normalization,
                                .classes = classes,
                                .vocabulary = settings.vocabulary.value_or(0)};
    const auto channels = static_cast<std::size_t>(settings.input.front());
    for (std::vector<double>* values :
         {&description.normalization.mean, &description.normalization.deviation}) {
        if (values->size() > 1 && values->size() != channels) {
            reject("its preprocessing is for {} channels, but its input has {}", values->size(),
                   channels);
        }
        if (!values->empty()) {
            values->resize(channels, values->front());
        }
    }
    return description;
}

Tensor seeded_weight(const Lowering& lowering, const std::string& name) {
    const Value& value = *std::ranges::find(lowering.program.values, name, &Value::name);
    Tensor tensor(value.type);
    Random random(0, name);
    std::ranges::generate(tensor.floats(), [&] { return value.initializer.draw(random); });
    return tensor;
}

}  // namespace

WeightTypes ImportDraft::inherited_weights() const {
    WeightTypes types = weights_of(lower_draft(model));
    std::erase_if(types, [&](const auto& entry) { return lies_in(entry.first, new_blocks); });
    return types;
}

Model ImportDraft::finished(const FineTuning& tuning) const {
    Model tuned = model;
    if (tuning.head_only && (head.empty() || !model.graph.find(head.back())->reference().empty())) {
        reject("has no head with weights of its own to train; --classes gives it one");
    }
    bool has_adapters = false;
    for (Node& node : tuned.graph.nodes) {
        const bool is_head = lies_in(node.id, head);
        if (lies_in(node.id, new_blocks) || !find_block(node.type)->has_weights) {
            continue;
        }
        if (tuning.lora && !is_head) {
            has_adapters = add_adapters(node, "", *this, *tuning.lora) || has_adapters;
        } else if (tuning.lora || (tuning.head_only && !is_head)) {
            node.properties["frozen"] = true;
        }
    }
    if (tuning.lora && !has_adapters && new_blocks.empty()) {
        reject("has no linear layer for LoRA but its head, so nothing would train");
    }
    if (rate > 0) {
        tuned.training = fine_tuning_settings(tuned, tuning, rate);
    }
    for (const std::string& fault : find_faults(data_section().specs, tuned.data)) {
        reject("its preprocessing: {}", fault);
    }
    lower_draft(tuned);
    return tuned;
}

Imported ImportDraft::write(const ImportJob& job,
                            const std::function<Tensor(const std::string&)>& read,
                            const Monitor& monitor) const {
    Model source = finished(job.tuning);
    if (!tokenizer.empty()) {
        source.data["tokenizer"] = RunFolder::tokenizer_in("").string();
    }
    const Lowering lowering = lower_draft(source);
    const WeightTypes inherited = inherited_weights();
    WeightTypes types = weights_of(lowering);
    const DataDescription description = describe_draft(source, classes);
    Imported imported{std::ssize(source.graph.nodes), lowering.parameters, description.input,
                      lowering.blocks.back().output, notes};
    if (job.tuning.lora && types.size() == weights_of(lower_draft(model)).size()) {
        imported.notes.emplace_back("It has no linear layer for LoRA, so only its head trains.");
    }

    // A head that is left to the data has no weights yet, and its model cannot be frozen.
    const bool is_lazy = job.tuning.classes == "auto";
    if (is_lazy) {
        std::erase_if(types,
                      [&](const auto& entry) { return is_within(entry.first, head.back()); });
        source.weights.file = RunFolder::weights_in("");
        imported.parameters -= lowering.nodes.at(head.back()).parameters;
        imported.output.clear();
    }
    Model recorded = is_lazy ? source : freeze(source, nullptr);
    recorded.description = description;
    Provenance provenance;
    provenance.description = description;
    provenance.pretrained = pretrained;
    const auto make = [&](const std::string& name) {
        return inherited.contains(name) ? read(name) : seeded_weight(lowering, name);
    };
    RunFolder(job.run, recorded, format_model(source), [&](const std::filesystem::path& folder) {
        save_safetensors(RunFolder::weights_in(folder), types, whole_tensors(make),
                         format_provenance(provenance));
        if (!tokenizer.empty()) {
            write_tokenizer_files(RunFolder::tokenizer_in(folder), tokenizer);
        }
        monitor.check();  // the last moment at which the folder can be dropped
    }).flush_metrics();
    return imported;
}

Model with_classes(Model model, std::int64_t classes) {
    for (Node& node : model.graph.nodes) {
        for (auto& [name, value] : node.properties) {
            value = value == "auto" ? classes : value;
        }
    }
    return model;
}

}  // namespace tidemark::interop
