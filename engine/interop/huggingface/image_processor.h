#pragma once

#include "engine/interop/huggingface/family.h"
#include "engine/model/model.h"

namespace tidemark::interop {

/// How a publisher prepares images, in the terms of the `data` section.
struct ImageProcessor {
    /// Height and width.
    Shape size;
    double crop = 0;
    bool squashes = false;
    std::string interpolation = "bilinear";
    Normalization normalization;

    bool operator==(const ImageProcessor&) const = default;

    /// These two throw an InputError that names any key that they cannot honour.
    static ImageProcessor of_transformers(const Config& processor, const Family& family);
    static ImageProcessor of_timm(const Config& pretrained_cfg);
    /// Of a frozen model.
    static ImageProcessor of_model(const Model& model);

    Properties data_settings() const;
    /// As a preprocessor_config.json.
    Json for_transformers() const;
    /// As the keys of a `pretrained_cfg`.
    Json for_timm(std::int64_t channels) const;
};

}  // namespace tidemark::interop
