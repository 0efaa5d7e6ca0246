#pragma once

#include "engine/interop/import.h"
#include "engine/io/tokenizer/tokenizer_files.h"
#include "engine/model/model.h"

namespace tidemark::interop {

/// Another tool's network as blocks, on its way to a run folder.
struct ImportDraft {
    Model model;
    /// Blocks of the top list: those of the head, of which the last gives the logits, and those
    /// that the source has no weights for.
    std::vector<std::string> head;
    std::vector<std::string> new_blocks;
    /// Whether LoRA is to adapt a dense block, by its path as its weights spell it.
    std::function<bool(const std::string&)> is_linear;
    /// For AdamW on every weight. With 0, the training settings stay the defaults.
    double rate = 0;
    std::vector<std::string> classes;
    TokenizerFiles tokenizer;
    /// As in Provenance.
    std::string pretrained;
    std::vector<std::string> notes;

    /// Those that the source must give.
    WeightTypes inherited_weights() const;
    /// With its adapters, its frozen blocks and its training settings. Throws an InputError if the
    /// model has a mistake, or nothing would train.
    Model finished(const FineTuning& tuning) const;
    /// `read` gives an inherited weight by its name. The others are seeded.
    Imported write(const ImportJob& job, const std::function<Tensor(const std::string&)>& read,
                   const Monitor& monitor) const;
};

/// The model with that size wherever it has "auto".
Model with_classes(Model model, std::int64_t classes);

}  // namespace tidemark::interop
