#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/transformer.h"

namespace tidemark::interop {

namespace {

/// With `segments`, every token is of the first.
void add_encoder(const Config& config, const TransformerLayers& layers, std::int64_t segments,
                 Network& network) {
    config.require("position_embedding_type", "absolute");
    config.require("is_decoder", false);
    BlockList& blocks = network.blocks;
    blocks
        .add("embed", "embedding",
             {{"vocabulary", config.size("vocab_size", 30522)}, {"features", layers.width}})
        .bind("embeddings.word_embeddings");
    if (segments > 0) {
        blocks.add("segment", "bias")
            .bind({"embeddings.token_type_embeddings", Binding::Layout::row, 0, segments});
        network.kept = {"bert.embeddings.token_type_embeddings.weight"};
    }
    blocks
        .add("positions", "position_embedding",
             {{"positions", config.size("max_position_embeddings", 512)}})
        .bind("embeddings.position_embeddings");
    blocks.add("norm", "layer_norm", {{"eps", layers.eps}}).bind("embeddings.LayerNorm");
    blocks.dropout(layers.mlp_dropout);
    layers.add_to(blocks);
    network.rate = transformer_rate(layers.width);
}

struct MaskedHeadNames {
    std::string dense;
    std::string norm;
    std::string decoder;
    std::string bias;
};

void add_masked_head(const Config& config, const TransformerLayers& layers,
                     const MaskedHeadNames& names, Network& network) {
    config.require("tie_word_embeddings", true);
    BlockList& blocks = network.blocks;
    blocks.set_scope("");
    blocks
        .add(
            "transform", "dense",
            {{"features", layers.width}, {"per_position", true}, {"activation", layers.activation}})
        .bind(names.dense);
    network.mark_head();
    blocks.add("head_norm", "layer_norm", {{"eps", layers.eps}}).bind(names.norm);
    network.mark_head();
    blocks
        .add("head", "dense",
             {{"features", config.size("vocab_size", 30522)},
              {"per_position", true},
              {"tied", "embed"}})
        .bind(names.decoder)
        .bind({names.bias}, "bias");
    network.mark_head();
}

}  // namespace

void build_bert(const Config& config, Network& network) {
    const double dropout = config.number("hidden_dropout_prob", 0.1);
    const TransformerLayers layers{
        .count = config.size("num_hidden_layers", 12, Config::max_depth),
        .width = config.size("hidden_size", 768),
        .attention = attention_of(config, config.size("num_attention_heads", 12),
                                  config.number("attention_probs_dropout_prob", 0.1)),
        .hidden = config.size("intermediate_size", 3072),
        .activation = config.activation("hidden_act", "gelu"),
        .eps = config.number("layer_norm_eps", 1e-12),
        .norms_last = true,
        .attention_dropout = dropout,
        .mlp_dropout = dropout,
        .names = {.list = "encoder.layer",
                  .norms = {"attention.output.LayerNorm", "output.LayerNorm"},
                  .qkv = {"attention.self.query", "attention.self.key", "attention.self.value"},
                  .out = "attention.output.dense",
                  .up = "intermediate.dense",
                  .down = "output.dense"}};
    add_encoder(config, layers, config.size("type_vocab_size", 2, 64), network);
    if (network.task == Task::masked_lm) {
        add_masked_head(config, layers,
                        {"cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm",
                         "cls.predictions.decoder", "cls.predictions.bias"},
                        network);
        return;
    }
    if (network.task == Task::classification) {
        network.blocks.add("first", "select");
        network.blocks.add("pooler", "dense", {{"features", layers.width}, {"activation", "tanh"}})
            .bind({"pooler.dense", Binding::Layout::linear});
        network.optional = {"pooler"};
    }
    network.add_classifier("classifier", config.number("classifier_dropout", dropout));
}

void build_distilbert(const Config& config, Network& network) {
    const TransformerLayers layers{
        .count = config.size("n_layers", 6, Config::max_depth),
        .width = config.size("dim", 768),
        .attention = attention_of(config, config.size("n_heads", 12),
                                  config.number("attention_dropout", 0.1)),
        .hidden = config.size("hidden_dim", 3072),
        .activation = config.activation("activation", "gelu"),
        .eps = 1e-12,
        .norms_last = true,
        .mlp_dropout = config.number("dropout", 0.1),
        .names = {.list = "transformer.layer",
                  .norms = {"sa_layer_norm", "output_layer_norm"},
                  .qkv = {"attention.q_lin", "attention.k_lin", "attention.v_lin"},
                  .out = "attention.out_lin",
                  .up = "ffn.lin1",
                  .down = "ffn.lin2"}};
    add_encoder(config, layers, 0, network);
    if (network.task == Task::masked_lm) {
        add_masked_head(
            config, layers,
            {"vocab_transform", "vocab_layer_norm", "vocab_projector", "vocab_projector.bias"},
            network);
    } else if (network.task == Task::classification) {
        network.blocks.set_scope("");
        network.blocks.add("first", "select");
        network.blocks.add("hidden", "dense", {{"features", layers.width}, {"activation", "relu"}})
            .bind("pre_classifier");
        network.mark_head();
        network.add_classifier("classifier", config.number("seq_classif_dropout", 0.2));
    } else {
        network.add_classifier("classifier", layers.mlp_dropout);
    }
}

}  // namespace tidemark::interop
