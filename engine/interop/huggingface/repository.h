#pragma once

#include "engine/interop/huggingface/config.h"
#include "engine/io/hub/hub.h"

namespace tidemark::interop {

constexpr std::string_view hub_prefix = "hf:";

/// A published model's files, in a folder or on the Hub.
class Repository {
public:
    /// A folder, or "hf:OWNER/NAME".
    Repository(const std::string& source, const Monitor& monitor);

    /// As `from_pretrained` takes it.
    const std::string& name() const { return name_; }
    /// Why only the cache is used, if it is.
    std::string offline_note() const { return hub_ ? hub_->offline_note() : ""; }

    bool has(const std::string& file) const;
    /// 0 for a file that is at hand.
    Bytes bytes_to_fetch(const std::string& file) const;
    std::filesystem::path fetch(const std::string& file, const Monitor& monitor = {}) const;
    /// Empty if there is no such file. Errors name the file.
    std::optional<Config> read(const std::string& file) const;

private:
    std::string name_;
    std::optional<HubRepository> hub_;
    Monitor stopper_;
};

}  // namespace tidemark::interop
