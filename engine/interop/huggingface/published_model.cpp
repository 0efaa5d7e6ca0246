#include "engine/interop/huggingface/published_model.h"

#include <cmath>
#include <numeric>

#include "engine/interop/huggingface/labels.h"
#include "engine/interop/huggingface/pedigree.h"
#include "engine/interop/huggingface/published_weights.h"
#include "engine/io/tokenizer/tokenizer.h"
#include "engine/model/settings.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

constexpr const char* config_file = "config.json";
constexpr const char* processor_file = "preprocessor_config.json";

std::string base_of(const Config& adapter) {
    const std::string name = adapter.text("base_model_name_or_path");
    std::error_code ignored;
    if (name.empty()) {
        reject("adapter_config.json: names no 'base_model_name_or_path'");
    }
    return std::filesystem::is_directory(name, ignored) ? name : std::string(hub_prefix) + name;
}

Config read_config(const Repository& repository) {
    const std::optional<Config> config = repository.read(config_file);
    if (!config) {
        reject("has no config.json, so it is no model of transformers or timm");
    }
    // timm's first configs had only this section.
    Json json = config->json();
    if (config->has("architecture") && !config->has("pretrained_cfg")) {
        json["pretrained_cfg"] = config->json();
    }
    return Config(std::move(json));
}

/// Empty if it has no tokenizer at all.
TokenizerFiles fetch_tokenizer(const Repository& repository, const Config& config) {
    TokenizerFiles files;
    if (!repository.has("tokenizer.json")) {
        for (const char* older : {"vocab.txt", "vocab.json", "tokenizer.model"}) {
            if (repository.has(older)) {
                reject(
                    "has {} but no tokenizer.json. In Python, "
                    "AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER) adds one",
                    older);
            }
        }
        return files;
    }
    for (const std::string_view name : tokenizer_file_names) {
        if (const std::string file(name); repository.has(file)) {
            const std::filesystem::path path = repository.fetch(file);
            files[file] = within(file, [&] { return read_file(path, 256 * mebibyte); });
        }
    }
    if (config.has("eos_token_id")) {
        files.try_emplace("generation_config.json",
                          one_line({{"eos_token_id", config.json().at("eos_token_id")}}) + "\n");
    }
    const std::int64_t rows = config.size("vocab_size", Config::max_size);
    if (const std::int64_t ids = Tokenizer(files).size(); ids > rows) {
        reject("its tokenizer has {}, but 'vocab_size' is {}", counted(ids, "token"), rows);
    }
    return files;
}

/// transformers unties a head whose weight differs from the embedding's.
Config with_true_tie(const Config& config, const Network& network, PublishedWeights& weights) {
    const Node* head = network.blocks.graph().find("head");
    if (head == nullptr || head->reference().empty()) {
        return config;
    }
    const std::string own = binding_of(network.blocks.bindings(), "head.weight").name;
    const std::string shared = binding_of(network.blocks.bindings(), "embed.weight").name;
    Json json = config.json();
    if (weights.find(own) != nullptr && weights.find(shared) != nullptr &&
        weights.read(own) != weights.read(shared)) {
        json["tie_word_embeddings"] = false;
    }
    return Config(std::move(json));
}

/// An adapter for classification brings a head that its base's config knows nothing of.
Config with_adapters_head(const Config& config, const Family& family, const PeftAdapter& adapter,
                          const std::string& task_type) {
    Json json = config.json();
    for (const char* head : {"classifier.weight", "score.weight"}) {
        const TensorType* saved = adapter.find_saved(head);
        if (saved == nullptr || saved->shape.empty() || family.is_timm()) {
            continue;
        }
        const Task task =
            task_type == "TOKEN_CLS" ? Task::token_classification : Task::classification;
        if (published_task(family, config) != task ||
            count_labels(family, config) != saved->shape.front()) {
            json = without_labels(std::move(json));
        }
        json["architectures"] = {family.class_for(task)};
        json["num_labels"] = saved->shape.front();
    }
    return Config(std::move(json));
}

/// The weights that the files are to give. Blocks that they may lack, and do, become new ones.
WeightTypes match_published(ImportDraft& draft, const Network& network,
                            const PublishedWeights& weights) {
    for (const std::string& block : network.optional) {
        if (weights.find(binding_of(network.blocks.bindings(), block + ".weight").name) ==
            nullptr) {
            draft.new_blocks.push_back(block);
            draft.notes.push_back(fmt::format("Its weights have no {}, so that is new.", block));
        }
    }
    WeightTypes wanted = draft.inherited_weights();
    std::vector<std::string> faults;
    for (const auto& [name, type] : wanted) {
        if (std::string fault = weights.fault_of(network, name, type.shape);
            !fault.empty() && (faults.empty() || faults.back() != fault)) {
            faults.push_back(std::move(fault));
        }
    }
    if (!faults.empty()) {
        throw InputError(joined_at_most(faults, 10, "\n"));
    }
    return wanted;
}

/// Batch norms hide the size of the filters, in which training recipes differ tenfold. Adam's step
/// must follow it. Empty for a network without them.
std::optional<double> rate_under_batch_norms(
    const WeightTypes& weights, const std::function<Tensor(const std::string&)>& read) {
    if (std::ranges::none_of(
            weights, [](const auto& entry) { return entry.first.ends_with(".running_mean"); })) {
        return std::nullopt;
    }
    std::vector<double> sizes;
    for (const auto& [name, type] : weights) {
        if (type.shape.size() == 4) {
            const Tensor filters = read(name);
            const std::span values = filters.floats();
            sizes.push_back(
                std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                          static_cast<double>(values.size())));
        }
    }
    std::ranges::sort(sizes);
    return std::clamp(std::round(sizes.at(sizes.size() / 2) / 200 * 1e4), 1.0, 20.0) / 1e4;
}

std::string describe_output(Task task, bool takes_text) {
    if (task == Task::masked_lm) {
        return "It scores the vocabulary at each token; --classes gives it a head to train.";
    }
    if (task != Task::features) {
        return "";
    }
    return fmt::format(
        "It has no head, and gives {}; --classes gives it one.",
        takes_text ? "each token's last hidden state" : "an image's pooled features");
}

}  // namespace

PublishedModel::PublishedModel(const std::string& source, const Monitor& monitor)
    : own_(source, monitor),
      adapter_(own_.has("model.safetensors") ? std::nullopt : own_.read("adapter_config.json")),
      base_(adapter_ ? Repository(base_of(*adapter_), monitor) : own_),
      config_(read_config(base_)),
      family_(within(config_file, [&] { return find_family(config_); })) {
    if (family_.is_timm()) {
        processor_ = within("config.json: 'pretrained_cfg'", [&] {
            return ImageProcessor::of_timm(config_.section("pretrained_cfg"));
        });
    } else if (!family_.takes_text()) {
        processor_file_ = (own_.has(processor_file) ? own_ : base_).read(processor_file);
    }
    if (processor_file_) {
        processor_ = within(processor_file, [&] {
            return ImageProcessor::of_transformers(*processor_file_, family_);
        });
    }
    draft({}, {});  // a config's faults are told before those of its weights
    weight_files_ = find_weight_files(base_, "model");
}

Bytes PublishedModel::bytes_to_fetch() const {
    Bytes total = adapter_ ? own_.bytes_to_fetch("adapter_model.safetensors") : 0;
    for (const std::string& file : weight_files_) {
        total += base_.bytes_to_fetch(file);
    }
    return total;
}

Shape PublishedModel::choose_input(Shape stated, Task task) const {
    if (family_.takes_text()) {
        const std::int64_t usual = task == Task::causal_lm ? 512 : 128;
        return stated.empty()
                   ? Shape{std::min(usual, config_.size(std::string(family_.length_key), usual))}
                   : stated;
    }
    const std::int64_t channels =
        family_.is_timm()
            ? config_.section("model_args")
                  .size("in_chans",
                        config_.section("pretrained_cfg").sizes("input_size", {3, 1, 1}, 3).front())
            : config_.size("num_channels", 3);
    if (stated.empty()) {
        stated = processor_ ? processor_->size : config_.pair("image_size", 224);
    }
    stated.resize(std::max<std::size_t>(stated.size(), 2), stated.front());
    return stated.size() == 2 ? with_batch(channels, stated) : stated;
}

Network PublishedModel::network_for(const Config& config, const Shape& input,
                                    const FineTuning& tuning) const {
    if (input.size() > (family_.takes_text() ? 1U : 3U)) {
        reject("takes {}, and not {}", family_.takes_text() ? "[L] tokens" : "images of [C, H, W]",
               to_string(input));
    }
    return within(config_file, [&] {
        const Task task = tuning.classes ? Task::classification : published_task(family_, config);
        return build_network(
            family_, config, task,
            tuning.classes.value_or(task == Task::features ? 0 : count_labels(family_, config)),
            choose_input(input, task));
    });
}

ImportDraft PublishedModel::draft(const Shape& input, const FineTuning& tuning) const {
    return draft_of(network_for(config_, input, tuning), config_, tuning);
}

ImportDraft PublishedModel::draft_of(const Network& network, const Config& config,
                                     const FineTuning& tuning) const {
    ImportDraft draft{.head = network.head, .rate = network.rate};
    Model& model = draft.model;
    model.name =
        (std::filesystem::path(own_.name()) / "").lexically_normal().parent_path().filename();
    BlockList blocks = network.blocks;
    const Config empty;
    blocks.add(
        "out", "output",
        {{"loss", loss_for(network.task, network.classes, tuning.classes ? empty : config)}});
    model.graph = blocks.graph();
    draft.is_linear = [bindings = blocks.bindings()](const std::string& layer) {
        const auto found = bindings.find(layer);
        return found == bindings.end() || found->second.is_linear();
    };
    if (tuning.classes) {
        draft.new_blocks = network.head;
    } else if (network.classifies()) {
        draft.classes = within(config_file, [&] { return read_labels(family_, config); });
    }
    if (processor_) {
        model.data = processor_->data_settings();
        model.data["resize_as"] = family_.is_timm() ? "timm" : "transformers";
    } else {
        model.data["normalize"] = "none";
    }
    if (network.task == Task::causal_lm) {
        model.data["target"] = "next";
    }
    if (const std::string output = describe_output(network.task, family_.takes_text());
        !output.empty()) {
        draft.notes.push_back(output);
    }
    if (!processor_ && !family_.takes_text()) {
        draft.notes.emplace_back(
            "It has no preprocessor_config.json, so pixels run from 0 to 1 and are not "
            "normalised.");
    }
    if (const auto& grid = network.grid) {
        draft.notes.push_back(fmt::format(
            "Its position embeddings are resampled from {} patches to {}, for an input of {}.",
            to_string(grid->published), to_string(grid->own), to_string(network.input)));
    }
    return draft;
}

Imported PublishedModel::import(const ImportJob& job, const Monitor& monitor) const {
    draft(job.input, job.tuning).finished(job.tuning);  // before the wait for the weights
    const TokenizerFiles tokenizer =
        family_.takes_text() ? fetch_tokenizer(own_.has("tokenizer.json") ? own_ : base_, config_)
                             : TokenizerFiles();
    std::optional<PeftAdapter> adapter;
    Config config = config_;
    if (adapter_) {
        config = with_adapters_head(config, family_, adapter.emplace(own_, *adapter_, monitor),
                                    adapter_->text("task_type"));
    }
    StateDict tensors(base_, weight_files_, monitor);
    PublishedWeights weights(family_, tensors, adapter ? &*adapter : nullptr);
    Network network = network_for(config, job.input, job.tuning);
    config = with_true_tie(config, network, weights);
    network = network_for(config, job.input, job.tuning);
    ImportDraft draft = draft_of(network, config, job.tuning);

    const WeightTypes inherited = match_published(draft, network, weights);
    const auto read = [&](const std::string& name) {
        monitor.check();
        return weights.read(network, name, inherited.at(name).shape);
    };
    draft.rate = rate_under_batch_norms(inherited, read).value_or(draft.rate);
    Pedigree pedigree{.source = base_.name(),
                      .config = without_labels(config.json()),
                      .processor = processor_file_ ? processor_file_->json() : Json(),
                      .task = network.task,
                      .hashes = hash_by_block(inherited, read)};
    for (const std::string& name : network.kept) {
        if (const TensorType* type = weights.find(name);
            type != nullptr && type->bytes() < mebibyte) {
            pedigree.kept[name] = weights.read(name);
        }
    }
    if (adapter) {
        if (!job.tuning.classes) {
            adapter->check_used();
        }
        pedigree.hashes.clear();
        draft.notes.push_back(
            fmt::format("It is an adapter, and is merged into {}.", base_.name()));
    }
    if (const std::vector<std::string> unused = tensors.unused(); !unused.empty()) {
        draft.notes.push_back(fmt::format("In its weights, but not in the model: {}.",
                                          joined_at_most(unused, 20, ", ")));
    }
    if (family_.takes_text() && tokenizer.empty()) {
        draft.notes.emplace_back("It has no tokenizer, so give it ids in arrays, and no text.");
    }
    if (const std::string note = base_.offline_note(); !note.empty()) {
        draft.notes.insert(draft.notes.begin(), note);
    }
    draft.tokenizer = tokenizer;
    draft.pretrained = format_pedigree(pedigree);
    return draft.write(job, read, monitor);
}

}  // namespace tidemark::interop
