#include "engine/model/settings.h"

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

Optimizer optimizer_named(const std::string& name) {
    if (name == "sgd") {
        return Optimizer::sgd;
    }
    return name == "adam" ? Optimizer::adam : Optimizer::adamw;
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
             .help = "How the learning rate changes over the run.",
             .fallback = "constant",
             .choices = {"constant"}},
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
             .help = "The number format that is computed in.",
             .fallback = "f32",
             .choices = {"f32"}},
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

std::vector<const Section*> all_sections() {
    return {&data_section(), &training_section(), &memory_section()};
}

DataSettings::DataSettings(const Model& model)
    : validation(data_setting(model, "validation").number()),
      normalize(data_setting(model, "normalize") == "standard"),
      seed(training_setting(model, "seed").integer()) {
    if (const PropertyValue* stated = data_section().view(model).find("path")) {
        path = stated->text();
    }
    if (const PropertyValue* stated = data_section().view(model).find("target")) {
        target = stated->text();
    }
    if (model.frozen) {
        fixed_normalization = model.frozen->normalization;
    }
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
      epochs(training_setting(model, "epochs").integer()),
      optimizer(optimizer_named(training_setting(model, "optimizer").text())),
      learning_rate(training_setting(model, "lr").number()),
      momentum(training_setting(model, "momentum").number()),
      weight_decay(training_setting(model, "weight_decay").number()),
      shuffle(training_setting(model, "shuffle").flag()),
      seed(training_setting(model, "seed").integer()) {
    const PropertyValue* stated = training_section().view(model).find("micro_batch");
    micro_batch = stated == nullptr ? batch : stated->integer();
}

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
