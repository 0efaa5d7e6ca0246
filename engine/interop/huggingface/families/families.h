#pragma once

#include "engine/interop/huggingface/family.h"

namespace tidemark::interop {

// Each maps a config to blocks, and throws an InputError for a key that it cannot honour.

void build_resnet(const Config& config, Network& network);
void build_convnext(const Config& config, Network& network);
void build_mobilenet_v1(const Config& config, Network& network);
void build_mobilenet_v2(const Config& config, Network& network);
void build_efficientnet(const Config& config, Network& network);
void build_vit(const Config& config, Network& network);
void build_dinov2(const Config& config, Network& network);
void build_bert(const Config& config, Network& network);
void build_distilbert(const Config& config, Network& network);
void build_gpt2(const Config& config, Network& network);
void build_llama(const Config& config, Network& network);

// timm's configs hold no sizes. The architecture's name stands for them, and `model_args` overrides
// them.

constexpr const char* timm_resnets =
    R"((wide_)?resne(?:t|xt)(18|26|34|50|101|152|200)(d)?(?:_2|_(\d\d?)x(\d\d?)d)?)";
constexpr const char* timm_convnexts =
    "convnext_(atto|femto|pico|nano|tiny|small|base|large|xlarge)";
constexpr const char* timm_mobilenets =
    R"((tf_)?(?:efficientnet_(b[0-8]|lite[0-4])|mobilenet(v2|v3_small|v3_large)_(\d{3})(d)?))";
constexpr const char* timm_vits =
    R"((vit|deit|deit3)_(tiny|small|medium|base|large|huge)_patch([1-9]\d?)_(\d{3}|dinov2))";

void build_timm_resnet(const Config& config, Network& network);
void build_timm_convnext(const Config& config, Network& network);
void build_timm_mobilenet(const Config& config, Network& network);
void build_timm_vit(const Config& config, Network& network);

}  // namespace tidemark::interop
