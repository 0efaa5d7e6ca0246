#pragma once

#include "engine/interop/huggingface/family.h"

namespace tidemark::interop {

/// What weights remember of the published model that they began as, so that they can go back.
struct Pedigree {
    /// As `from_pretrained` takes it.
    std::string source;
    /// Without the class names, which the data's description has.
    Json config;
    /// Null if there was none.
    Json processor;
    Task task = Task::features;
    /// As in Network.
    Weights kept;
    /// For each block of the top list that came whole from the source, a hash of its weights. An
    /// adapter fits the source only while these hold.
    std::map<std::string, std::string> hashes;
};

/// Users' weights store this text, so what it says must stay readable.
std::string format_pedigree(const Pedigree& pedigree);
Pedigree parse_pedigree(std::string_view text);

/// As in Pedigree, with adapters left out. `read` gives a weight by its name.
std::map<std::string, std::string> hash_by_block(
    const WeightTypes& weights, const std::function<Tensor(const std::string&)>& read);

/// Whether it is a `lora_A` or a `lora_B`.
bool is_adapter_weight(std::string_view name);
/// The id of the block of the top list that a weight lies in.
std::string top_block_of(const std::string& weight);

}  // namespace tidemark::interop
