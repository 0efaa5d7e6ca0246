#pragma once

#include "engine/interop/huggingface/image_processor.h"
#include "engine/interop/huggingface/repository.h"
#include "engine/interop/import_draft.h"

namespace tidemark::interop {

/// A model in transformers' or timm's files, or a PEFT adapter with its base. Only import() fetches
/// the weights. Errors are InputErrors that do not name the source, or as HubRepository's.
class PublishedModel {
public:
    PublishedModel(const std::string& source, const Monitor& monitor);

    /// What import() would download.
    Bytes bytes_to_fetch() const;
    Task task() const { return published_task(family_, config_); }
    /// `input` may be empty.
    ImportDraft draft(const Shape& input, const FineTuning& tuning) const;
    Imported import(const ImportJob& job, const Monitor& monitor) const;

private:
    Shape choose_input(Shape stated, Task task) const;
    Network network_for(const Config& config, const Shape& input, const FineTuning& tuning) const;
    ImportDraft draft_of(const Network& network, const Config& config,
                         const FineTuning& tuning) const;

    Repository own_;
    std::optional<Config> adapter_;
    /// The same as `own_`, but for an adapter.
    Repository base_;
    Config config_;
    Family family_;
    std::optional<Config> processor_file_;
    std::optional<ImageProcessor> processor_;
    std::vector<std::string> weight_files_;
};

}  // namespace tidemark::interop
