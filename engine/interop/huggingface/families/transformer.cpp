#include "engine/interop/huggingface/families/transformer.h"

namespace tidemark::interop {

void TransformerLayers::add_to(BlockList& blocks) const {
    BlockList layers;
    for (std::int64_t index = 0; index < count; ++index) {
        BlockList layer = blocks.nested(fmt::format("{}.{}.", names.list, index));
        for (const std::size_t branch : {0U, 1U}) {
            const std::string number = std::to_string(branch + 1);
            const std::string source = layer.last();
            const auto add_norm = [&] {
                layer.add("norm" + number, norm, {{"eps", eps}}).bind(names.norms.at(branch));
            };
            if (!norms_last) {
                add_norm();
            }
            std::invoke(
                branch == 0 ? &TransformerLayers::add_attention : &TransformerLayers::add_mlp, this,
                layer);
            if (const std::string& scale = names.scales.at(branch); !scale.empty()) {
                layer.add("scale" + number, "scale").bind({scale}, "weight");
            }
            layer.dropout(drop_path.empty() ? 0 : drop_path[index], "drop_path");
            layer.residual(source);
            if (norms_last) {
                add_norm();
            }
        }
        layers.repeat("layer", std::move(layer));
    }
    blocks.group("layers", std::move(layers));
}

void TransformerLayers::add_attention(BlockList& layer) const {
    layer.add("attend", "attention", attention).bind({names.out, names.layout}, "out");
    const bool is_fused = names.qkv[0] == names.qkv[1];
    for (std::int64_t part = 0; part < 3; ++part) {
        layer.bind({names.qkv.at(part), names.layout, is_fused ? part : 0, is_fused ? 3 : 1},
                   std::string("qkv").substr(part, 1));
    }
    layer.dropout(attention_dropout);
}

void TransformerLayers::add_mlp(BlockList& layer) const {
    const auto dense = [&](std::int64_t features, const std::string& function) {
        return Properties{{"features", features},
                          {"per_position", true},
                          {"bias", mlp_has_bias},
                          {"activation", function}};
    };
    if (const std::string source = layer.last(); names.gate.empty()) {
        layer.add("up", "dense", dense(hidden, activation)).bind({names.up, names.layout});
    } else {
        const std::int64_t parts = names.gate == names.up ? 2 : 1;
        layer.add("gate", "dense", dense(hidden, activation))
            .bind({names.gate, names.layout, 0, parts});
        layer.add("up", "dense", dense(hidden, "none"))
            .from({source})
            .bind({names.up, names.layout, parts - 1, parts});
        layer.add("gated", "multiply").from({"gate", "up"});
    }
    layer.add("down", "dense", dense(width, "none")).bind({names.down, names.layout});
    layer.dropout(mlp_dropout);
}

Properties attention_of(const Config& config, std::int64_t heads, double dropout) {
    config.require("pruned_heads", Json::object());
    config.require("add_cross_attention", false);
    Properties attention{{"heads", heads}};
    if (dropout > 0) {
        attention["dropout"] = dropout;
    }
    return attention;
}

double transformer_rate(std::int64_t width) {
    return width <= 512 ? 1e-4 : 5e-5;
}

}  // namespace tidemark::interop
