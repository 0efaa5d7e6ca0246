#pragma once

#include <optional>

#include "engine/interop/huggingface/block_list.h"
#include "engine/interop/huggingface/config.h"

namespace tidemark::interop {

/// What follows a backbone, as transformers' classes have it.
enum class Task { features, classification, token_classification, masked_lm, causal_lm };

/// A vision transformer's table of positions, where the input has other patches than it was made
/// for.
struct PatchGrid {
    std::string weight;
    Shape published;
    Shape own;
    /// The rows before those of the patches.
    std::int64_t leading = 0;
};

/// A published model as blocks. A family adds those between the input and the output.
struct Network {
    Task task = Task::features;
    /// A number, or "auto".
    PropertyValue classes;
    /// Of one sample.
    Shape input;

    BlockList blocks;
    /// The blocks that belong to the task, and not to the backbone. The last gives the logits.
    std::vector<std::string> head;
    /// Blocks whose weights a backbone's file may lack.
    std::vector<std::string> optional;
    /// Small published tensors that no block holds in full, and that an export gives back.
    std::vector<std::string> kept;
    std::optional<PatchGrid> grid;
    /// For AdamW on every weight. With batch norms, the weights themselves decide.
    double rate = 1e-4;

    bool classifies() const {
        return task == Task::classification || task == Task::token_classification;
    }
    /// Counts the last block as one of the head's.
    void mark_head() { head.push_back(blocks.last()); }
    /// Ends a network that is to classify. `module` is named from the top of the model.
    void add_classifier(const std::string& module, double dropout = 0, bool has_bias = true);
};

struct Family {
    /// transformers' `model_type`, or a regular expression for timm's `architecture`.
    std::string_view type;
    /// What the names of transformers' classes begin with; empty for timm.
    std::string_view class_name;
    /// What the backbone's tensors begin with in a model that has a head.
    std::string_view prefix;
    /// For text, the config's key for the longest input; empty for images.
    std::string_view length_key;
    /// Besides features and classification.
    std::vector<Task> tasks;
    void (*build)(const Config& config, Network& network) = nullptr;

    bool is_timm() const { return class_name.empty(); }
    bool takes_text() const { return !length_key.empty(); }
    /// transformers' class for the task.
    std::string class_for(Task task) const;
};

/// Throws an InputError that names the key at fault, as the next two do.
Family find_family(const Config& config);
/// What the model was published for; features, if Tidemark does not have that head.
Task published_task(const Family& family, const Config& config);
/// With its input block, and no output block.
Network build_network(const Family& family, const Config& config, Task task, PropertyValue classes,
                      Shape input);

}  // namespace tidemark::interop
