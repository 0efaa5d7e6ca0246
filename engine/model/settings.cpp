#include "engine/model/settings.h"

#include <algorithm>
#include <functional>

#include "engine/model/property_text.h"

namespace tidemark {
namespace {

using Kind = PropertyKind;

constexpr std::string_view synthetic_prefix = "synthetic:";

const PropertyValue& data_setting(const Model& model, std::string_view name) {
    return data_section().view(model)[name];
}

const PropertyValue& training_setting(const Model& model, std::string_view name) {
    return training_section().view(model)[name];
}

/// A setting that has no default.
template <class Get>
auto if_stated(const Properties& stated, std::string_view name, Get get) {
    using Result = std::decay_t<std::invoke_result_t<Get, const PropertyValue&>>;
    const auto found = stated.find(name);
    return found == stated.end() ? std::optional<Result>() : std::invoke(get, found->second);
}

/// A choice as the enumerator in its place, counted from `first`.
template <class Enum>
std::optional<Enum> chosen(const Section& section, const Model& model, std::string_view name,
                           Enum first = {}) {
    const PropertyValue* value = section.view(model).find(name);
    if (value == nullptr) {
        return std::nullopt;
    }
    const auto& choices = find_spec(section.specs, name)->choices;
    return static_cast<Enum>(static_cast<int>(first) + std::ranges::find(choices, value->text()) -
                             choices.begin());
}

/// A property of the input or output block. Unlike a setting, it has not been checked.
PropertyValue terminal_property(const Model& model, std::string_view type, std::string_view name) {
    const auto node = std::ranges::find(model.graph.nodes, type, &Node::type);
    return node == model.graph.nodes.end()
               ? PropertyValue()
               : if_stated(node->properties, name, std::identity{}).value_or(PropertyValue());
}

Shape stated_input(const Model& model) {
    const PropertyValue shape = terminal_property(model, "input", "shape");
    return find_fault({.kind = Kind::shape}, shape) ? Shape{} : shape.shape();
}

std::vector<std::string> stated_names(const Model& model, std::string_view name) {
    return if_stated(model.data, name, &PropertyValue::names).value_or(std::vector<std::string>{});
}

Augmentation stated_augmentation(const Model& model) {
    const auto has = [names = stated_names(model, "augment")](std::string_view name) {
        return std::ranges::count(names, name) > 0;
    };
    const auto amount = [&](std::string_view name) {
        return has(name) ? data_setting(model, name).number() : 0;
    };
    return {has("flip"), has("flip_all"), has("turn"), amount("shift"), amount("intensity")};
}

TableSettings stated_table(const Model& model) {
    const PropertyValue loss = terminal_property(model, "output", "loss");
    const auto mark = [](const PropertyValue& value) { return value == "comma" ? ',' : '.'; };
    return {stated_names(model, "ignore"), stated_names(model, "categorical"),
            if_stated(model.data, "decimal", mark),
            loss == "cross_entropy" || loss == "dice_cross_entropy"};
}

}  // namespace

bool is_synthetic(std::string_view path) {
    return path.starts_with(synthetic_prefix);
}

const Section& data_section() {
    static const Section section{
        "data",
        &Model::data,
        {
            {.name = "path",
             .kind = Kind::path,
             .help =
                 "The data's file or folder, relative to the model file; or synthetic:shapes-2d or "
                 "synthetic:shapes-3d for generated pictures with masks.",
             .absent = "none"},
            {.name = "target",
             .kind = Kind::text,
             .help = "A table's column to predict. For other data, input makes each sample its own "
                     "target, as an autoencoder needs.",
             .absent = "from the data"},
            {.name = "validation",
             .kind = Kind::number,
             .help = "The share held out where the data brings no split of its own; 0 for none.",
             .fallback = 0.1,
             .least = 0,
             .most = 0.99},
            {.name = "normalize",
             .kind = Kind::choice,
             .help = "Standard gives each channel mean 0 and deviation 1 over the training split.",
             .fallback = "standard",
             .choices = {"standard", "none"}},
            {.name = "augment",
             .kind = Kind::names,
             .help = "Random changes to training samples: flip mirrors left and right, flip_all "
                     "every axis; shift moves the picture; turn makes quarter turns; intensity "
                     "changes contrast and brightness.",
             .absent = "none",
             .choices = {"flip", "flip_all", "shift", "turn", "intensity"}},
            {.name = "shift",
             .kind = Kind::number,
             .help = "How far augmentation shifts at most, as a share of each axis.",
             .fallback = 0.125,
             .least = 0,
             .most = 0.5},
            {.name = "intensity",
             .kind = Kind::number,
             .help = "How far augmentation changes contrast and brightness at most.",
             .fallback = 0.1,
             .least = 0,
             .most = 0.9},
            {.name = "fit",
             .kind = Kind::choice,
             .help = "How samples get the input's size. Images are resized; volumes with masks are "
                     "trained on in random patches and predicted in overlapping tiles.",
             .absent = "from the data",
             .choices = {"resize", "patches"}},
            {.name = "patches",
             .help = "How many patches an epoch takes from each sample.",
             .absent = "enough to cover it",
             .most = 100'000},
            {.name = "channels",
             .kind = Kind::choice,
             .help = "Which axis of an array's samples holds the channels.",
             .absent = "from the data",
             .choices = {"first", "last", "none"}},
            {.name = "ignore",
             .kind = Kind::names,
             .help = "A table's columns to leave out.",
             .absent = "none"},
            {.name = "categorical",
             .kind = Kind::names,
             .help = "A table's columns to take as categories, whatever they look like.",
             .absent = "none"},
            {.name = "decimal",
             .kind = Kind::choice,
             .help = "A table's decimal mark.",
             .absent = "from the data",
             .choices = {"point", "comma"}},
            {.name = "skip_unreadable",
             .kind = Kind::flag,
             .help = "Goes on without the files or rows that cannot be read. They are still named.",
             .fallback = false},
        }};
    return section;
}

const Section& training_section() {
    static const Section section{
        "training",
        &Model::training,
        {
            {.name = "batch", .help = "Samples in each step.", .fallback = 32},
            {.name = "micro_batch",
             .help = "Takes each batch in equal parts of at most this many samples, and updates "
                     "once on their mean gradient. A batch norm then sees one part at a time.",
             .absent = "the batch"},
            {.name = "epochs", .help = "Passes over the training split.", .fallback = 10},
            {.name = "optimizer",
             .kind = Kind::choice,
             .help = "As PyTorch defines them.",
             .fallback = "adam",
             .choices = {"adam", "adamw", "sgd"}},
            {.name = "lr",
             .kind = Kind::number,
             .help = "The learning rate.",
             .fallback = 0.001,
             .least = 0},
            {.name = "momentum",
             .kind = Kind::number,
             .help = "SGD's momentum. The other optimizers ignore it.",
             .fallback = 0,
             .least = 0,
             .most = 1},
            {.name = "weight_decay",
             .kind = Kind::number,
             .help = "An L2 penalty for SGD and Adam; decoupled decay for AdamW.",
             .fallback = 0,
             .least = 0},
            {.name = "schedule",
             .kind = Kind::choice,
             .help =
                 "How the learning rate changes over the run: cosine falls to 0, step falls by a "
                 "factor every so many epochs, and one_cycle rises from a 25th and falls again.",
             .fallback = "constant",
             .choices = {"constant", "cosine", "step", "one_cycle"}},
            {.name = "warmup",
             .kind = Kind::number,
             .help = "The epochs over which the learning rate first rises.",
             .absent = "0; 30% for one_cycle",
             .least = 0},
            {.name = "step_epochs",
             .help = "The epochs between the falls of the step schedule.",
             .absent = "a third of the run"},
            {.name = "step_factor",
             .kind = Kind::number,
             .help = "What each fall of the step schedule multiplies the learning rate by.",
             .fallback = 0.1,
             .least = 0,
             .most = 1},
            {.name = "clip",
             .kind = Kind::number,
             .help = "Scales the gradients down where, all together, they are longer than this. It "
                     "holds them all in memory at once.",
             .absent = "none",
             .least = 1e-9},
            {.name = "patience",
             .help = "Ends the run after this many epochs without a better score.",
             .absent = "none"},
            {.name = "shuffle",
             .kind = Kind::flag,
             .help = "Whether each epoch takes the samples in a new order.",
             .fallback = true},
            {.name = "seed",
             .help =
                 "Decides the first weights, the split, the order of samples and dropout's masks.",
             .fallback = 0,
             .least = 0,
             .most = 0x1p63},
            {.name = "precision",
             .kind = Kind::choice,
             .help =
                 "With bf16, the activations that are kept for the backward pass take half the "
                 "memory. Weights, gradients, arithmetic and reversible streams stay in float32.",
             .fallback = "f32",
             .choices = {"f32", "bf16"}},
        }};
    return section;
}

const Section& memory_section() {
    static const Section section{
        "memory",
        &Model::memory,
        {
            {.name = "budget",
             .kind = Kind::bytes,
             .help = "The most that training may hold. Activations are recomputed to fit it, with "
                     "the same results.",
             .absent = "none"},
            {.name = "buffers",
             .kind = Kind::choice,
             .help = "Where outputs, gradients and scratch live: shared, in one arena where other "
                     "blocks reuse their space; cached, kept by the block; or fresh, allocated and "
                     "freed in every step. It changes no result.",
             .fallback = "shared",
             .choices = {"shared", "cached", "fresh"}},
        }};
    return section;
}

const Section& gpu_section() {
    static const Section section{
        "gpu",
        &Model::gpu,
        {
            {.name = "tf32",
             .kind = Kind::flag,
             .help = "Lets convolutions and matrix products round their factors to 10 bits, for "
                     "the tensor cores.",
             .fallback = false},
            {.name = "deterministic",
             .kind = Kind::flag,
             .help = "Takes only algorithms that give the same bits every time.",
             .fallback = false},
            {.name = "workspace",
             .kind = Kind::choice,
             .help = "The scratch that a convolution may take: any that cuDNN likes; modest, twice "
                     "its operands and 4 MiB; or the least. A budget that recomputing cannot meet "
                     "lowers it.",
             .fallback = "modest",
             .choices = {"any", "modest", "least"}},
            {.name = "forward_algorithm",
             .kind = Kind::choice,
             .help = "cuDNN's algorithm for every convolution.",
             .fallback = "heuristic",
             .choices = {"heuristic", "implicit_gemm", "implicit_precomp_gemm", "gemm", "fft",
                         "fft_tiling", "winograd", "winograd_nonfused"}},
            {.name = "data_algorithm",
             .kind = Kind::choice,
             .help = "The same for data gradients and transposed convolutions.",
             .fallback = "heuristic",
             .choices = {"heuristic", "algo_0", "algo_1", "fft", "fft_tiling", "winograd",
                         "winograd_nonfused"}},
            {.name = "filter_algorithm",
             .kind = Kind::choice,
             .help = "The same for filter gradients.",
             .fallback = "heuristic",
             .choices = {"heuristic", "algo_0", "algo_1", "algo_3", "fft", "fft_tiling",
                         "winograd_nonfused"}},
        }};
    return section;
}

std::vector<const Section*> all_sections() {
    return {&data_section(), &training_section(), &memory_section(), &gpu_section()};
}

DataSettings::DataSettings(const Model& model)
    : path(if_stated(model.data, "path", &PropertyValue::text).value_or("")),
      target(if_stated(model.data, "target", &PropertyValue::text).value_or("")),
      input(stated_input(model)),
      fit(chosen(data_section(), model, "fit", Fit::resize)),
      channels(chosen<ChannelAxis>(data_section(), model, "channels")),
      patches(if_stated(model.data, "patches", &PropertyValue::integer)),
      validation(data_setting(model, "validation").number()),
      normalize(data_setting(model, "normalize") == "standard"),
      skips_unreadable(data_setting(model, "skip_unreadable").flag()),
      seed(training_setting(model, "seed").integer()),
      augmentation(stated_augmentation(model)),
      table(stated_table(model)) {
    if (model.frozen) {
        fixed_normalization = model.frozen->normalization;
        fixed_classes = model.frozen->classes;
        fixed_columns = model.frozen->columns;
    }
}

void DataSettings::follow(const DataFacts& training) {
    input = training.input;
    if (training.fit != Fit::exact) {
        fit = training.fit;
    }
    fixed_normalization = training.normalization;
    fixed_classes = training.classes;
    fixed_columns = training.columns;
}

std::string DataSettings::synthetic() const {
    return is_synthetic(path.native()) ? path.string().substr(synthetic_prefix.size()) : "";
}

bool DataSettings::exists() const {
    std::error_code ignored;
    return is_synthetic(path.native()) || std::filesystem::exists(path, ignored);
}

TrainingSettings::TrainingSettings(const Model& model)
    : batch(training_setting(model, "batch").integer()),
      micro_batch(
          if_stated(model.training, "micro_batch", &PropertyValue::integer).value_or(batch)),
      epochs(training_setting(model, "epochs").integer()),
      optimizer(
          chosen<Optimizer>(training_section(), model, "optimizer").value_or(Optimizer::adam)),
      learning_rate(training_setting(model, "lr").number()),
      momentum(training_setting(model, "momentum").number()),
      weight_decay(training_setting(model, "weight_decay").number()),
      schedule(
          chosen<Schedule>(training_section(), model, "schedule").value_or(Schedule::constant)),
      warmup_epochs(if_stated(model.training, "warmup", &PropertyValue::number)),
      step_epochs(if_stated(model.training, "step_epochs", &PropertyValue::integer)),
      step_factor(training_setting(model, "step_factor").number()),
      clip(if_stated(model.training, "clip", &PropertyValue::number)),
      patience(if_stated(model.training, "patience", &PropertyValue::integer)),
      shuffle(training_setting(model, "shuffle").flag()),
      seed(training_setting(model, "seed").integer()),
      precision(
          chosen<Precision>(training_section(), model, "precision").value_or(Precision::f32)) {}

std::optional<Bytes> memory_budget(const Model& model) {
    const PropertyValue* budget = memory_section().view(model).find("budget");
    return budget == nullptr ? std::nullopt : parse_bytes(to_text(*budget));
}

Model anchored(Model model, const std::filesystem::path& from) {
    if (const auto stated = model.data.find("path");
        stated != model.data.end() && !is_synthetic(stated->second.text())) {
        const auto path = std::filesystem::absolute(from / stated->second.text());
        std::error_code failure;
        const auto resolved = std::filesystem::weakly_canonical(path, failure);
        stated->second = (failure ? path : resolved).string();
    }
    return model;
}

Model moved(Model model, const std::filesystem::path& from, const std::filesystem::path& to) {
    const std::filesystem::path path = DataSettings(model).path;
    if (!path.empty() && path.is_relative() && !is_synthetic(path.native()) && from != to) {
        model.data["path"] = std::filesystem::proximate(from / path, to).string();
    }
    return model;
}

}  // namespace tidemark
