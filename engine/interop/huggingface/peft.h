#pragma once

#include "engine/interop/huggingface/family.h"
#include "engine/interop/huggingface/state_dict.h"

namespace tidemark::interop {

/// What the names in a PEFT adapter's file begin with.
constexpr std::string_view peft_prefix = "base_model.model.";

/// A layer's name in transformers 5's modules, which an adapter goes by. For ViT and DINOv2 it is
/// not the one that their files have.
std::string module_name(const Family& family, const Binding& layer);

/// Adds `scale` B A to a weight of [outputs, inputs].
void merge_lora(Tensor& weight, const Tensor& a, const Tensor& b, double scale);

/// A published LoRA adapter, to be merged into its base's weights.
class PeftAdapter {
public:
    /// Refuses by name any key of `config` that makes it more than plain or rank-stabilised LoRA.
    PeftAdapter(const Repository& repository, Config config, const Monitor& monitor);

    /// A tensor that it holds whole, such as a new head's; else null.
    const TensorType* find_saved(const std::string& name) const;
    Tensor read_saved(const std::string& name);
    /// Merges what it has for that layer, if anything, into the layer's published weight.
    void merge(const Family& family, const Binding& layer, Tensor& weight);
    /// Throws an InputError if some of it has found no place.
    void check_used() const;

private:
    double alpha_of(const std::string& module) const;

    Config config_;
    StateDict tensors_;
};

}  // namespace tidemark::interop
