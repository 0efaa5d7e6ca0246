#include "engine/interop/huggingface/peft.h"

#include <cmath>

#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

Config checked_adapter(Config config) {
    config.require("peft_type", "LORA");
    config.require("bias", "none");
    for (const char* key : {"use_dora", "lora_bias", "use_qalora"}) {
        config.require(key, false);
    }
    for (const char* key : {"layer_replication", "trainable_token_indices",
                            "alora_invocation_tokens", "arrow_config"}) {
        config.require(key, nullptr);
    }
    // The other ways to start an adapter change the base's weights too.
    if (const Json start = config.json().value("init_lora_weights", Json(true));
        !start.is_boolean() && start != "gaussian" && start != "eva" && start != "orthogonal") {
        config.refuse("init_lora_weights", "such an adapter does not fit the published base");
    }
    return config;
}

}  // namespace

std::string module_name(const Family& family, const Binding& layer) {
    std::vector<std::pair<std::string_view, std::string_view>> changes;
    if (family.type == "vit" || family.type == "dinov2") {
        changes = {{"attention.query", "q_proj"},
                   {"attention.key", "k_proj"},
                   {"attention.value", "v_proj"},
                   {"attention.output.dense", "attention.o_proj"},
                   {"intermediate.dense", "mlp.fc1"},
                   {"output.dense", "mlp.fc2"},
                   {"weights_in", layer.part == 0 ? "gate_proj" : "up_proj"},
                   {"weights_out", "down_proj"}};
    }
    if (family.type == "vit") {
        changes.emplace_back("encoder.layer.", "layers.");
    }
    std::string name = layer.name;
    for (const auto& [from, to] : changes) {
        if (const std::size_t place = name.find(from); place != std::string::npos) {
            name.replace(place, from.size(), to);
        }
    }
    return name;
}

void merge_lora(Tensor& weight, const Tensor& a, const Tensor& b, double scale) {
    const std::int64_t rank = a.shape()[0];
    const std::int64_t inputs = a.shape()[1];
    for (std::int64_t output = 0; output < b.shape()[0]; ++output) {
        float* const row = &weight.floats()[output * inputs];
        for (std::int64_t inner = 0; inner < rank; ++inner) {
            const auto factor = static_cast<float>(scale * b.floats()[output * rank + inner]);
            const float* const down = &a.floats()[inner * inputs];
            for (std::int64_t input = 0; input < inputs; ++input) {
                row[input] += factor * down[input];
            }
        }
    }
}

PeftAdapter::PeftAdapter(const Repository& repository, Config config, const Monitor& monitor)
    : config_(within("adapter_config.json", [&] { return checked_adapter(std::move(config)); })),
      tensors_(repository, find_weight_files(repository, "adapter_model"), monitor) {}

const TensorType* PeftAdapter::find_saved(const std::string& name) const {
    const auto found = tensors_.types().find(std::string(peft_prefix) + name);
    return found == tensors_.types().end() ? nullptr : &found->second;
}

Tensor PeftAdapter::read_saved(const std::string& name) {
    return tensors_.read(std::string(peft_prefix) + name);
}

double PeftAdapter::alpha_of(const std::string& module) const {
    const Config patterns = config_.section("alpha_pattern");
    for (const auto& item : patterns.json().items()) {
        if (item.key().find_first_of("^$*+?[(|\\") != std::string::npos) {
            config_.refuse("alpha_pattern", "Tidemark takes only modules' names there");
        }
        if (("." + module).ends_with("." + item.key())) {
            return patterns.number(item.key(), 0, 1e9);
        }
    }
    return config_.number("lora_alpha", 8, 1e9);
}

void PeftAdapter::merge(const Family& family, const Binding& layer, Tensor& weight) {
    const std::string current = module_name(family, {layer.name});
    // It may have been trained on the backbone alone, or under an older transformers.
    const std::size_t prefix = layer.name.starts_with(family.prefix) ? family.prefix.size() : 0;
    for (const std::string& module :
         {current, layer.name, current.substr(prefix), layer.name.substr(prefix)}) {
        if (find_saved(module + ".lora_A.weight") == nullptr ||
            find_saved(module + ".lora_B.weight") == nullptr) {
            continue;
        }
        const Tensor a = read_saved(module + ".lora_A.weight");
        const Tensor b = read_saved(module + ".lora_B.weight");
        const Binding whole{.layout = layer.layout};
        if (a.shape().size() != 2 || b.shape().size() != 2 || b.shape()[1] != a.shape()[0] ||
            whole.published_shape({b.shape()[0], a.shape()[1]}) != weight.shape()) {
            reject("its adapter for {} does not fit a weight of {}", in_quotes(module),
                   to_string(weight.shape()));
        }
        const auto rank = static_cast<double>(a.shape()[0]);
        Tensor upright = whole.extract(weight, {b.shape()[0], a.shape()[1]});
        merge_lora(upright, a, b,
                   alpha_of(module) / (config_.flag("use_rslora", false) ? std::sqrt(rank) : rank));
        whole.insert(upright, weight);
        return;
    }
}

void PeftAdapter::check_used() const {
    if (const std::vector<std::string> unused = tensors_.unused(); !unused.empty()) {
        reject("its adapter has tensors that belong to no linear layer or head of its base: {}",
               printable(joined_at_most(unused, 5, ", ")));
    }
}

}  // namespace tidemark::interop
