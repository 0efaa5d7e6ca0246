#pragma once

#include "engine/interop/huggingface/family.h"

namespace tidemark::interop {

/// The layers of a ViT, a BERT or a GPT: attention and an MLP, each in a residual branch.
struct TransformerLayers {
    std::int64_t count = 0;
    std::int64_t width = 0;
    Properties attention;
    std::int64_t hidden = 0;
    std::string activation;
    bool mlp_has_bias = true;
    std::string norm = "layer_norm";
    double eps = 0;
    /// Whether the norms follow the sums, as BERT's do.
    bool norms_last = false;
    /// At the end of each branch.
    double attention_dropout = 0;
    double mlp_dropout = 0;
    /// By layer; empty for none.
    std::vector<double> drop_path;

    /// The published modules of a layer, under `list` and its number. Layers that have one name are
    /// the parts of a fused one, and those without a name are left out.
    struct Names {
        std::string list;
        std::array<std::string, 2> norms;
        std::array<std::string, 3> qkv;
        std::string out;
        std::string gate;
        std::string up;
        std::string down;
        std::array<std::string, 2> scales;
        Binding::Layout layout = Binding::Layout::linear;
    } names;

    void add_to(BlockList& blocks) const;

private:
    void add_attention(BlockList& layer) const;
    void add_mlp(BlockList& layer) const;
};

/// The properties of `attention` that transformers' configs share.
Properties attention_of(const Config& config, std::int64_t heads, double dropout);

/// Smaller transformers take a higher rate.
double transformer_rate(std::int64_t width);

}  // namespace tidemark::interop
