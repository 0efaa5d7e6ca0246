#include "engine/interop/huggingface/image_processor.h"

#include <cmath>

#include "engine/model/data_settings.h"

namespace tidemark::interop {

namespace {

/// Pillow's numbers for its filters.
constexpr std::array<std::string_view, 4> pillow_filters{"nearest", "", "bilinear", "bicubic"};

/// What one of transformers' classes takes where its file is silent.
struct ProcessorClass {
    std::string_view name;
    std::int64_t size;
    /// Whether a single number is the shorter side, and not both.
    bool keeps_proportions;
    bool crops;
    std::int64_t crop_size;
    int filter;
    Normalization normalization{{0.5}, {0.5}};
};

ProcessorClass class_of(const Config& processor, const Family& family) {
    const Normalization clip{{0.48145466, 0.4578275, 0.40821073},
                             {0.26862954, 0.26130258, 0.27577711}};
    const std::vector<ProcessorClass> classes{
        {"ViT", 224, false, false, 224, 2},       {"DeiT", 256, false, true, 224, 3},
        {"Bit", 224, true, true, 224, 3, clip},   {"CLIP", 224, true, true, 224, 3, clip},
        {"ConvNext", 384, true, false, 224, 3},   {"MobileNetV1", 256, true, true, 224, 2},
        {"MobileNetV2", 256, true, true, 224, 2}, {"EfficientNet", 346, false, false, 289, 3}};
    const std::map<std::string_view, std::string_view> borrowed{{"resnet", "ConvNext"},
                                                                {"dinov2", "Bit"}};
    const std::string key =
        processor.has("image_processor_type") ? "image_processor_type" : "feature_extractor_type";
    const std::string name =
        processor.text(key, fmt::format("{}ImageProcessor", borrowed.contains(family.type)
                                                                ? borrowed.at(family.type)
                                                                : family.class_name));
    for (const ProcessorClass& known : classes) {
        if (name.starts_with(fmt::format("{}ImageProcessor", known.name)) ||
            name == fmt::format("{}FeatureExtractor", known.name)) {
            return known;
        }
    }
    processor.refuse(key, "Tidemark does not know that processor");
}

/// Height and width, or the shorter side alone.
Shape size_at(const Config& processor, const std::string& key, std::int64_t fallback,
              bool keeps_proportions) {
    const Json stated = processor.json().value(key, Json());
    if (!stated.is_object()) {
        const Shape both = processor.pair(key, fallback);
        return keeps_proportions && !stated.is_array() ? Shape{both.front()} : both;
    }
    return within(key, [&] {
        const Config sizes(stated);
        Shape size = sizes.has("shortest_edge")
                         ? Shape{sizes.size("shortest_edge", 0)}
                         : Shape{sizes.size("height", fallback), sizes.size("width", fallback)};
        sizes.refuse_unread();
        return size;
    });
}

std::int64_t widened(std::int64_t length, double crop) {
    return static_cast<std::int64_t>(static_cast<double>(length) / crop);
}

void read_geometry(ImageProcessor& image, const Config& processor, const ProcessorClass& kind) {
    const Shape resized = size_at(processor, "size", kind.size, kind.keeps_proportions);
    image.size = {resized.front(), resized.back()};
    if (kind.name == "ConvNext") {
        image.crop = resized.front() < 384 ? processor.number("crop_pct", 0.875) : 0;
    } else if (processor.flag("do_center_crop", kind.crops)) {
        processor.require("do_resize", true);
        image.size = size_at(processor, "crop_size", kind.crop_size, false);
        image.size.resize(2, image.size.front());
        image.squashes = resized.size() == 2;
        image.crop = static_cast<double>(image.size[0]) / static_cast<double>(resized[0]);
        if (widened(image.size[0], image.crop) < resized[0]) {
            image.crop = std::nextafter(image.crop, 0.0);
        }
        if (image.crop > 1 || widened(image.size[1], image.crop) != resized.back()) {
            processor.refuse("crop_size",
                             "it must be no larger than 'size', and of its proportions");
        }
    } else if (resized.size() == 1) {
        processor.refuse("do_center_crop", "a network's input has one size");
    }
}

Normalization read_normalization(const Config& processor, const ProcessorClass& kind) {
    const bool is_efficientnet = kind.name == "EfficientNet";
    const bool rescales = processor.flag("do_rescale", true);
    const bool normalizes = processor.flag("do_normalize", true);
    // What a white pixel comes to, where ours is 1.
    double white = 255 * (rescales ? processor.number("rescale_factor", 1.0 / 255, 1e6) : 1);
    white = std::abs(white - 1) < 1e-9 ? 1 : white;
    const double offset =
        is_efficientnet && rescales && processor.flag("rescale_offset", false) ? 1 : 0;
    const int divisions =
        (normalizes ? 1 : 0) + (is_efficientnet && processor.flag("include_top", true) ? 1 : 0);
    Normalization found{processor.numbers("image_mean", kind.normalization.mean),
                        processor.numbers("image_std", kind.normalization.deviation)};
    for (double& mean : found.mean) {
        mean = ((normalizes ? mean : 0) + offset) / white;
    }
    for (double& deviation : found.deviation) {
        deviation = std::pow(deviation, divisions) / white;
    }
    return divisions == 0 && white == 1 && offset == 0 ? Normalization{} : found;
}

}  // namespace

ImageProcessor ImageProcessor::of_transformers(const Config& processor, const Family& family) {
    const ProcessorClass kind = class_of(processor, family);
    processor.require("do_pad", false);
    const auto filter = static_cast<std::size_t>(processor.number("resample", kind.filter, 5));
    if (filter >= pillow_filters.size() || pillow_filters.at(filter).empty()) {
        processor.refuse("resample",
                         "Tidemark resizes by nearest (0), bilinear (2) or bicubic (3)");
    }
    ImageProcessor image{.interpolation = std::string(pillow_filters.at(filter)),
                         .normalization = read_normalization(processor, kind)};
    read_geometry(image, processor, kind);
    return image;
}

ImageProcessor ImageProcessor::of_timm(const Config& pretrained_cfg) {
    ImageProcessor image{
        .size = without_batch(pretrained_cfg.sizes("input_size", {3, 224, 224}, 3)),
        .crop = pretrained_cfg.number("crop_pct", 0.875),
        .squashes = pretrained_cfg.choice("crop_mode", {"center", "squash"}) == "squash",
        .interpolation =
            pretrained_cfg.choice("interpolation", {"bicubic", "bilinear", "nearest"})};
    image.normalization = {pretrained_cfg.numbers("mean", {0.485, 0.456, 0.406}),
                           pretrained_cfg.numbers("std", {0.229, 0.224, 0.225})};
    return image;
}

ImageProcessor ImageProcessor::of_model(const Model& model) {
    const DataSettings settings(model);
    const auto filter = settings.images.settled.find("interpolation");
    return {.size = without_batch(settings.input),
            .crop = settings.images.crop,
            .squashes = settings.images.squashes,
            .interpolation =
                filter == settings.images.settled.end() ? "bilinear" : filter->second.text(),
            .normalization = model.description.value_or(DataDescription{}).normalization};
}

Properties ImageProcessor::data_settings() const {
    Properties data{{"interpolation", interpolation}};
    if (crop > 0) {
        data["crop"] = crop;
    }
    if (squashes) {
        data["crop_mode"] = "squash";
    }
    if (const auto& [mean, deviation] = normalization; mean.empty()) {
        data["normalize"] = "none";
    } else {
        data["mean"] = PropertyValue::List(mean.begin(), mean.end());
        data["std"] = PropertyValue::List(deviation.begin(), deviation.end());
    }
    return data;
}

Json ImageProcessor::for_transformers() const {
    const auto sides = [&](double share) {
        return Json{{"height", widened(size[0], share)}, {"width", widened(size[1], share)}};
    };
    Json json{
        {"image_processor_type", "BitImageProcessor"},
        {"size", sides(crop > 0 ? crop : 1)},
        {"resample", std::ranges::find(pillow_filters, interpolation) - pillow_filters.begin()},
        {"do_center_crop", crop > 0},
        {"crop_size", sides(1)},
        {"do_normalize", !normalization.mean.empty()}};
    if (crop > 0 && !squashes) {
        if (size[0] != size[1]) {
            reject("transformers has no processor for a 'crop' to an input that is not square");
        }
        json["size"] = {{"shortest_edge", widened(size[0], crop)}};
    }
    if (!normalization.mean.empty()) {
        json["image_mean"] = normalization.mean;
        json["image_std"] = normalization.deviation;
    }
    return json;
}

Json ImageProcessor::for_timm(std::int64_t channels) const {
    const bool normalizes = !normalization.mean.empty();
    return {{"input_size", with_batch(channels, size)},
            {"interpolation", interpolation},
            {"crop_pct", crop > 0 ? crop : 1},
            {"crop_mode", crop > 0 && !squashes ? "center" : "squash"},
            {"mean", normalizes ? normalization.mean : std::vector(channels, 0.0)},
            {"std", normalizes ? normalization.deviation : std::vector(channels, 1.0)}};
}

}  // namespace tidemark::interop
