#include "engine/interop/import.h"

#include "engine/blocks/catalogue.h"
#include "engine/compiler/compile.h"
#include "engine/interop/huggingface/pedigree.h"
#include "engine/interop/huggingface/published_model.h"
#include "engine/interop/onnx/file.h"
#include "engine/interop/onnx/import/network.h"
#include "engine/runs/run_folder.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

interop::ImportedNetwork read_network(const std::filesystem::path& file, const Shape& input) {
    try {
        const interop::ConstantStore store;
        return interop::from_onnx(interop::read_onnx(file, store), input, store);
    } catch (const InputShapeNeeded& error) {
        throw InputShapeNeeded(file.string() + ": " + error.what());
    } catch (const InputError& error) {
        reject_at(file.string(), error);
    }
}

Shape input_of(const Model& model) {
    return model.graph.nodes.front().properties.at("shape").shape();
}

bool takes_colour_images(const Model& model) {
    const Shape input = input_of(model);
    return input.size() == 3 && input.front() == 3;
}

void set_preprocessing(Model& model, Preprocessing preprocessing) {
    if (preprocessing == Preprocessing::none) {
        model.data["normalize"] = "none";
        return;
    }
    if (!takes_colour_images(model)) {
        reject("ImageNet's preprocessing is for images of [3, H, W], but its input is {}",
               to_string(input_of(model)));
    }
    model.data["normalize"] = "standard";
    model.data["crop"] = 0.875;
    model.data["mean"] = PropertyValue::List{0.485, 0.456, 0.406};
    model.data["std"] = PropertyValue::List{0.229, 0.224, 0.225};
}

std::vector<std::string> notes_on(const interop::ImportedNetwork& network,
                                  Preprocessing preprocessing) {
    std::vector<std::string> notes;
    if (preprocessing == Preprocessing::none && !network.is_own_export) {
        notes.emplace_back(
            "An ONNX file holds no preprocessing, so samples reach this network as they are: "
            "pixels from 0 to 1, resized without a crop, and not normalised.");
        if (takes_colour_images(network.model)) {
            notes.emplace_back(
                "If it was trained on ImageNet, import it with --preprocessing imagenet.");
        }
    }
    if (preprocessing == Preprocessing::imagenet) {
        notes.emplace_back(
            "Images are resized bilinearly and cropped to 0.875, as is usual. If the publisher's "
            "differ, set 'crop' and 'interpolation'.");
    }
    const Properties& output = network.model.graph.nodes.back().properties;
    notes.push_back(fmt::format("Its loss is {}{}.", output.at("loss").text(),
                                output.contains("probabilities")
                                    ? ", on the logits before its last step; predictions are "
                                      "probabilities, as the file's are"
                                    : ""));
    return notes;
}

/// The last block with weights on the way to the output, if it can have another size.
Node* find_head(Graph& graph) {
    Node* node = &graph.nodes.back();
    while (node->sources.size() == 1 && !find_block(node->type)->has_weights) {
        node = graph.find(node->sources.front());
    }
    return node->type == "dense" || node->type == "conv" ? node : nullptr;
}

interop::ImportDraft draft_of_onnx(interop::ImportedNetwork& network, const FineTuning& tuning) {
    interop::ImportDraft draft{.is_linear = [](const std::string&) { return true; },
                               .rate = tuning == FineTuning{} ? 0 : 1e-4,
                               .classes = network.classes};
    Node* head = find_head(network.model.graph);
    if (head != nullptr) {
        draft.head = {head->id};
    }
    if (tuning.classes) {
        if (head == nullptr) {
            reject("does not end in a dense layer or a convolution, for --classes to replace");
        }
        head->properties[head->type == "dense" ? "features" : "channels"] = *tuning.classes;
        network.model.graph.nodes.back().properties["loss"] =
            *tuning.classes == 1 ? "binary_cross_entropy" : "cross_entropy";
        draft.new_blocks = draft.head;
        draft.classes.clear();
    }
    draft.model = network.model;
    return draft;
}

Imported import_onnx(const ImportJob& job, const Monitor& monitor) {
    const std::filesystem::path file = job.source;
    interop::ImportedNetwork network = read_network(file, job.input);
    network.model.name = file.stem();
    Preprocessing preprocessing = job.preprocessing;
    if (preprocessing == Preprocessing::imagenet && network.is_own_export) {
        reject("{}: is Tidemark's own export, and brings its preprocessing along", file.string());
    }
    if (preprocessing == Preprocessing::undecided) {
        if (!network.is_own_export && takes_colour_images(network.model)) {
            throw PreprocessingNeeded(file.string() + ": does not say how its images are prepared");
        }
        preprocessing = Preprocessing::none;
    }
    return within(file.string(), [&] {
        set_preprocessing(network.model, preprocessing);
        interop::ImportDraft draft = draft_of_onnx(network, job.tuning);
        draft.notes = notes_on(network, preprocessing);
        return draft.write(
            job, [&](const std::string& name) { return network.weights.at(name).tensor(); },
            monitor);
    });
}

/// The Hub's errors name the repository already.
template <class Work>
auto within_source(const std::string& source, const Work& work) {
    try {
        return work();
    } catch (const InputError& error) {
        const std::string name =
            source.substr(source.starts_with(interop::hub_prefix) ? interop::hub_prefix.size() : 0);
        const std::string_view message = error.what();
        if (message.starts_with(name + ":") || message.starts_with(source + ":")) {
            throw;
        }
        reject_at(source, error);
    }
}

std::optional<ImportPreview::Way> plan_way(const interop::PublishedModel& published,
                                           const FineTuning& tuning, const Backend& backend,
                                           const Monitor& monitor) {
    Model model;
    try {
        model = interop::with_classes(published.draft({}, tuning).finished(tuning), 10);
    } catch (const InputError&) {
        return std::nullopt;  // the way does not suit it
    }
    const Plan plan = compile(model, nullptr, backend, Reuse::planned, monitor.stop);
    ImportPreview::Way way{.tuning = tuning,
                           .batch = plan.batch,
                           .input = input_of(model),
                           .peak_bytes = plan.peak_bytes};
    bool has_adapters = false;
    for (const auto& [name, tensor] : plan.persistent_tensors) {
        way.trained_parameters +=
            tensor.value.role == Role::parameter ? tensor.value.type.elements() : 0;
        has_adapters = has_adapters || interop::is_adapter_weight(name);
    }
    return has_adapters == tuning.lora.has_value() ? std::optional(way) : std::nullopt;
}

}  // namespace

Imported import_model(const ImportJob& job, const Monitor& monitor) {
    RunFolder::check_vacant(job.run);
    if (std::error_code ignored; !job.source.starts_with(interop::hub_prefix) &&
                                 !std::filesystem::is_directory(job.source, ignored)) {
        const std::filesystem::path path = job.source;
        if (path.extension() == ".safetensors" || path.filename() == "config.json") {
            reject("{}: is one file of a model; give its folder", job.source);
        }
        if (std::ranges::count(job.source, '/') == 1 && path.extension() != ".onnx" &&
            !std::filesystem::exists(path.parent_path(), ignored)) {
            reject("{0}: does not exist; for a model on the Hugging Face Hub, write hf:{0}",
                   job.source);
        }
        return import_onnx(job, monitor);
    }
    if (job.preprocessing == Preprocessing::imagenet) {
        reject("--preprocessing is for ONNX files; {} brings its own", job.source);
    }
    return within_source(job.source, [&] {
        return interop::PublishedModel(job.source, monitor).import(job, monitor);
    });
}

ImportPreview preview_import(const std::string& source, const Backend& backend,
                             const Monitor& monitor) {
    return within_source(source, [&] {
        constexpr std::int64_t usual_rank = 8;
        const interop::PublishedModel published(source, monitor);
        const interop::Task task = published.task();
        ImportPreview preview{.download_bytes = published.bytes_to_fetch(),
                              .is_language_model = task == interop::Task::causal_lm};
        std::vector<std::optional<PropertyValue>> heads{"auto"};
        if (task != interop::Task::features && task != interop::Task::masked_lm) {
            heads.emplace_back();
        }
        for (const std::optional<PropertyValue>& classes : heads) {
            for (const FineTuning& tuning : {FineTuning{classes}, FineTuning{classes, usual_rank},
                                             FineTuning{.classes = classes, .head_only = true}}) {
                monitor.check();
                if (const auto way = plan_way(published, tuning, backend, monitor)) {
                    preview.ways.push_back(*way);
                }
            }
        }
        if (preview.ways.empty()) {
            published.draft({}, {}).finished({});  // throws the reason
        }
        return preview;
    });
}

}  // namespace tidemark
