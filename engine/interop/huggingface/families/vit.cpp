#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/timm.h"
#include "engine/interop/huggingface/families/transformer.h"

namespace tidemark::interop {

namespace {

struct PatchEmbedding {
    std::int64_t width;
    Shape patch;
    /// Of the images that the table of positions was made for.
    Shape image;
    double dropout = 0;
    /// Whether the class token has a row in that table.
    bool numbers_token = true;
    std::string projection = "embeddings.patch_embeddings.projection";
    std::string token = "embeddings.cls_token";
    std::string positions = "embeddings.position_embeddings";

    void add_to(Network& network) const {
        BlockList& blocks = network.blocks;
        blocks
            .add("patches", "conv",
                 {{"channels", width},
                  {"kernel", PropertyValue(patch)},
                  {"stride", PropertyValue(patch)}})
            .bind(projection);
        const auto add_token = [&] {
            blocks.add("token", "class_token").bind({token, Binding::Layout::sequence}, "weight");
        };
        if (numbers_token) {
            add_token();
        }
        blocks.add("positions", "position_embedding")
            .bind({positions, Binding::Layout::sequence}, "weight");
        if (!numbers_token) {
            add_token();
        }
        blocks.dropout(dropout);
        const PatchGrid grid{"positions.weight",
                             {image[0] / patch[0], image[1] / patch[1]},
                             {network.input[1] / patch[0], network.input[2] / patch[1]},
                             numbers_token ? 1 : 0};
        if (grid.published != grid.own) {
            network.grid = grid;
        }
    }
};

/// All that transformers' ViT and DINOv2 have in common.
TransformerLayers vision_layers(const Config& config, double eps) {
    TransformerLayers layers{
        .count = config.size("num_hidden_layers", 12, Config::max_depth),
        .width = config.size("hidden_size", 768),
        .attention = attention_of(config, config.size("num_attention_heads", 12),
                                  config.number("attention_probs_dropout_prob", 0)),
        .activation = config.activation("hidden_act", "gelu"),
        .eps = config.number("layer_norm_eps", eps),
        .names = {.list = "encoder.layer",
                  .qkv = {"attention.attention.query", "attention.attention.key",
                          "attention.attention.value"},
                  .out = "attention.output.dense"}};
    if (!config.flag("qkv_bias", true)) {
        layers.attention["qkv_bias"] = false;
    }
    if (config.has("head_dim")) {
        layers.attention["head_size"] = config.size("head_dim", 0);
    }
    return layers;
}

void add_vision_backbone(const Config& config, const TransformerLayers& layers, std::int64_t patch,
                         Network& network) {
    PatchEmbedding{layers.width, config.pair("patch_size", patch), config.pair("image_size", 224),
                   config.number("hidden_dropout_prob", 0)}
        .add_to(network);
    layers.add_to(network.blocks);
    network.blocks.add("norm", "layer_norm", {{"eps", layers.eps}}).bind("layernorm");
    network.blocks.add("first", "select");
}

void add_patch_mean(BlockList& blocks, const std::string& source) {
    blocks.add("rest", "crop", {{"cropping", PropertyValue::List{PropertyValue(Shape{1, 0})}}})
        .from({source});
    blocks.add("mean", "global_avg_pool");
}

constexpr double vit_rate = 5e-5;
/// At ViT's rate, DINOv2 forgets what it has learnt.
constexpr double dinov2_rate = 2e-5;

}  // namespace

void build_vit(const Config& config, Network& network) {
    TransformerLayers layers = vision_layers(config, 1e-12);
    layers.hidden = config.size("intermediate_size", 3072);
    layers.attention_dropout = layers.mlp_dropout = config.number("hidden_dropout_prob", 0);
    layers.names.norms = {"layernorm_before", "layernorm_after"};
    layers.names.up = "intermediate.dense";
    layers.names.down = "output.dense";
    add_vision_backbone(config, layers, 16, network);
    network.add_classifier("classifier");
    network.rate = vit_rate;
}

void build_dinov2(const Config& config, Network& network) {
    TransformerLayers layers = vision_layers(config, 1e-6);
    layers.hidden = static_cast<std::int64_t>(static_cast<double>(layers.width) *
                                              config.number("mlp_ratio", 4, 64));
    layers.drop_path.assign(layers.count, config.number("drop_path_rate", 0));
    layers.names.norms = {"norm1", "norm2"};
    layers.names.scales = {"layer_scale1.lambda1", "layer_scale2.lambda1"};
    layers.names.up = "mlp.fc1";
    layers.names.down = "mlp.fc2";
    if (config.flag("use_swiglu_ffn", false)) {
        layers.hidden = (layers.hidden * 2 / 3 + 7) / 8 * 8;
        layers.activation = "silu";
        layers.names.gate = layers.names.up = "mlp.weights_in";
        layers.names.down = "mlp.weights_out";
    }
    add_vision_backbone(config, layers, 14, network);
    if (network.task == Task::classification) {
        add_patch_mean(network.blocks, "norm");
        network.blocks.add("both", "concat").from({"first", "mean"});
    }
    network.add_classifier("classifier");
    network.kept = {"dinov2.embeddings.mask_token"};
    network.rate = dinov2_rate;
}

void build_timm_vit(const Config& config, Network& network) {
    // Width, depth and heads.
    const std::map<std::string, std::array<std::int64_t, 3>> published{
        {"tiny", {192, 12, 3}},  {"small", {384, 12, 6}},   {"medium", {512, 12, 8}},
        {"base", {768, 12, 12}}, {"large", {1024, 24, 16}}, {"huge", {1280, 32, 16}}};
    const std::vector<std::string> name = parts_of_architecture(config, timm_vits);
    const auto [width, depth, heads] = published.at(name[2]);
    const bool is_dinov2 = name[4] == "dinov2";
    const Config arguments = timm_arguments(config, "");
    TransformerLayers layers{.count = arguments.size("depth", depth, Config::max_depth),
                             .width = arguments.size("embed_dim", width),
                             .attention = {{"heads", arguments.size("num_heads", heads)}},
                             .activation = arguments.activation("act_layer", "gelu"),
                             .eps = 1e-6,
                             .names = {.list = "blocks",
                                       .norms = {"norm1", "norm2"},
                                       .qkv = {"attn.qkv", "attn.qkv", "attn.qkv"},
                                       .out = "attn.proj",
                                       .up = "mlp.fc1",
                                       .down = "mlp.fc2"}};
    layers.hidden = static_cast<std::int64_t>(static_cast<double>(layers.width) *
                                              arguments.number("mlp_ratio", 4, 64));
    if (!arguments.flag("qkv_bias", true)) {
        layers.attention["qkv_bias"] = false;
    }
    if (arguments.number("init_values", is_dinov2 || name[1] == "deit3" ? 1 : 0, 1e6) > 0) {
        layers.names.scales = {"ls1.gamma", "ls2.gamma"};
    }
    for (std::int64_t index = 0; index < layers.count; ++index) {
        layers.drop_path.push_back(
            ramp(arguments.number("drop_path_rate", 0), index, layers.count));
    }
    const Shape input = config.section("pretrained_cfg").sizes("input_size", {3, 224, 224}, 3);
    PatchEmbedding{
        .width = layers.width,
        .patch = arguments.pair("patch_size", std::stoi(name[3])),
        .image = arguments.has("img_size") ? arguments.pair("img_size", 0) : without_batch(input),
        .numbers_token = !arguments.flag("no_embed_class", name[1] == "deit3"),
        .projection = "patch_embed.proj",
        .token = "cls_token",
        .positions = "pos_embed"}
        .add_to(network);
    BlockList& blocks = network.blocks;
    layers.add_to(blocks);
    if (arguments.choice("global_pool", {"token", "avg"}) == "avg") {
        add_patch_mean(blocks, blocks.last());
        blocks.add("norm", "layer_norm", {{"eps", layers.eps}}).bind("fc_norm");
    } else {
        blocks.add("norm", "layer_norm", {{"eps", layers.eps}}).bind("norm");
        blocks.add("first", "select");
    }
    network.add_classifier("head", arguments.number("drop_rate", 0));
    network.rate = is_dinov2 ? dinov2_rate : vit_rate;
    arguments.refuse_unread();
}

}  // namespace tidemark::interop
