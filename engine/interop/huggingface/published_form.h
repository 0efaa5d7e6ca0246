#pragma once

#include "engine/interop/huggingface/pedigree.h"
#include "engine/interop/snapshot.h"
#include "engine/interop/staging.h"

namespace tidemark::interop {

/// A fine-tuned model, seen as the published one that it began as.
struct PublishedForm {
    /// The snapshot must outlive it. `pretrained` is its weights' pedigree. Throws an InputError if
    /// the model is no longer one that the publisher's config describes.
    PublishedForm(const Snapshot& of, const std::string& pretrained);

    /// A backbone alone has no prefix.
    std::string stored_name(const std::string& name) const;
    /// `layer` is as its weights spell it, such as "layers.3.attend.q".
    double alpha_over_rank(const std::string& layer) const;
    /// A weight with any adapter and, in a head, with the scale of the targets.
    Tensor merged(const std::string& name) const;
    /// Its tokenizer, or its image processor.
    void stage_preprocessing(Staging& staging) const;

    const Snapshot* snapshot;
    Pedigree pedigree;
    Family family;
    Network network;
};

void stage_json(Staging& staging, const std::string& name, const Json& json);

/// The files of weights that the two exports below have.
constexpr const char* merged_weights_file = "model.safetensors";
constexpr const char* adapter_weights_file = "adapter_model.safetensors";

// Both return notices.
/// What `from_pretrained` opens: the whole model, with its adapters merged.
std::vector<std::string> stage_merged(Staging& staging, const PublishedForm& form);
/// What PEFT opens on top of the published model: the adapters, and any new head.
std::vector<std::string> stage_adapter(Staging& staging, const PublishedForm& form);

}  // namespace tidemark::interop
