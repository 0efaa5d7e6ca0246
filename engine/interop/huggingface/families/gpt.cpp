#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/transformer.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

void add_decoder_head(std::int64_t vocabulary, bool is_tied, Network& network) {
    BlockList& blocks = network.blocks;
    if (network.task == Task::classification) {
        blocks.add("last", "select", {{"position", -1}});
    }
    if (network.task != Task::causal_lm) {
        network.add_classifier("score", 0, false);
        return;
    }
    Properties head{{"features", vocabulary}, {"per_position", true}, {"bias", false}};
    if (is_tied) {
        head["tied"] = "embed";
    }
    blocks.set_scope("");
    blocks.add("head", "dense", std::move(head)).bind("lm_head");
    network.mark_head();
}

/// Older configs have `rope_theta` and `rope_scaling`, and newer ones `rope_parameters`.
void set_rope(const Config& config, Properties& attention) {
    const std::string key = config.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
    const Config rope = config.section(key);
    config.require("partial_rotary_factor", 1);
    config.require("rope_interleaved", false);
    within(in_quotes(key), [&] {
        rope.require("partial_rotary_factor", 1);
        attention["rope"] = rope.number("rope_theta", config.number("rope_theta", 1e4, 1e12), 1e12);
        const std::string kind = rope.choice(rope.has("rope_type") ? "rope_type" : "type",
                                             {"default", "linear", "llama3"});
        if (kind != "default") {
            attention["rope_factor"] = rope.number("factor", 1, 1e6);
        }
        if (kind == "llama3") {
            const auto length = static_cast<double>(rope.size(
                "original_max_position_embeddings", config.size("max_position_embeddings", 2048)));
            attention["rope_wavelengths"] =
                PropertyValue::List{length / rope.number("high_freq_factor", 4, 1e6),
                                    length / rope.number("low_freq_factor", 1, 1e6)};
        }
    });
}

}  // namespace

void build_gpt2(const Config& config, Network& network) {
    config.require("scale_attn_weights", true);
    config.require("scale_attn_by_inverse_layer_idx", false);
    const std::int64_t width = config.size("n_embd", 768);
    const std::int64_t vocabulary = config.size("vocab_size", 50257);
    const double dropout = config.number("resid_pdrop", 0.1);
    TransformerLayers layers{.count = config.size("n_layer", 12, Config::max_depth),
                             .width = width,
                             .attention = attention_of(config, config.size("n_head", 12),
                                                       config.number("attn_pdrop", 0.1)),
                             .hidden = config.size("n_inner", 4 * width),
                             .activation = config.activation("activation_function", "gelu_new"),
                             .eps = config.number("layer_norm_epsilon", 1e-5),
                             .attention_dropout = dropout,
                             .mlp_dropout = dropout,
                             .names = {.list = "h",
                                       .norms = {"ln_1", "ln_2"},
                                       .qkv = {"attn.c_attn", "attn.c_attn", "attn.c_attn"},
                                       .out = "attn.c_proj",
                                       .up = "mlp.c_fc",
                                       .down = "mlp.c_proj",
                                       .layout = Binding::Layout::transposed}};
    layers.attention["causal"] = true;
    BlockList& blocks = network.blocks;
    blocks.add("embed", "embedding", {{"vocabulary", vocabulary}, {"features", width}}).bind("wte");
    blocks.add("positions", "position_embedding", {{"positions", config.size("n_positions", 1024)}})
        .bind("wpe");
    blocks.dropout(config.number("embd_pdrop", 0.1));
    layers.add_to(blocks);
    blocks.add("norm", "layer_norm", {{"eps", layers.eps}}).bind("ln_f");
    add_decoder_head(vocabulary, config.flag("tie_word_embeddings", true), network);
    network.rate = transformer_rate(width);
}

void build_llama(const Config& config, Network& network) {
    const std::int64_t width = config.size("hidden_size", 4096);
    const std::int64_t heads = config.size("num_attention_heads", 32);
    const std::int64_t vocabulary = config.size("vocab_size", 32000);
    TransformerLayers layers{
        .count = config.size("num_hidden_layers", 32, Config::max_depth),
        .width = width,
        .attention = attention_of(config, heads, config.number("attention_dropout", 0)),
        .hidden = config.size("intermediate_size", 11008),
        .activation = config.activation("hidden_act", "silu"),
        .mlp_has_bias = config.flag("mlp_bias", false),
        .norm = "rms_norm",
        .eps = config.number("rms_norm_eps", 1e-6),
        .names = {.list = "layers",
                  .norms = {"input_layernorm", "post_attention_layernorm"},
                  .qkv = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
                  .out = "self_attn.o_proj",
                  .gate = "mlp.gate_proj",
                  .up = "mlp.up_proj",
                  .down = "mlp.down_proj"}};
    Properties& attention = layers.attention;
    attention["causal"] = true;
    attention["bias"] = config.flag("attention_bias", false);
    attention["kv_heads"] = config.size("num_key_value_heads", heads);
    if (const std::int64_t size = config.size("head_dim", width / heads); size * heads != width) {
        attention["head_size"] = size;
    }
    set_rope(config, attention);
    BlockList& blocks = network.blocks;
    blocks.add("embed", "embedding", {{"vocabulary", vocabulary}, {"features", width}})
        .bind("embed_tokens");
    layers.add_to(blocks);
    blocks.add("norm", "rms_norm", {{"eps", layers.eps}}).bind("norm");
    add_decoder_head(vocabulary, config.flag("tie_word_embeddings", false), network);
    network.rate = transformer_rate(width);
}

}  // namespace tidemark::interop
