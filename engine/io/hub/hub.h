#pragma once

#include "engine/io/hub/download.h"
#include "engine/io/hub/hub_cache.h"

namespace tidemark {

struct HubFile {
    std::string name;
    Bytes size = 0;
    bool is_cached = false;
};

/// One commit of a model on the Hugging Face Hub, through the cache that huggingface_hub uses.
/// All throw Stopped, or else name the repository in an InputError (a wrong name, no access), a
/// NetworkError, or a std::system_error of the cache's disk.
class HubRepository {
public:
    /// OWNER/NAME, with @REVISION for another than `main`.
    explicit HubRepository(std::string_view name, const Monitor& monitor = {});

    const std::string& commit() const { return commit_; }
    /// The snapshot, in which fetch() puts the files.
    std::filesystem::path folder() const { return cache_.snapshot(commit_); }
    /// For the user: why only the cache is used, whose gaps find() then takes for absent files.
    /// Empty if the server is.
    const std::string& offline_note() const { return offline_note_; }

    /// Without downloading it. Empty if the repository has no such file.
    std::optional<HubFile> find(std::string_view file, const Monitor& monitor = {}) const;
    /// Its path in folder(). Progress is in bytes.
    std::filesystem::path fetch(std::string_view file, const Monitor& monitor = {}) const;

private:
    void ask_for_commit(const Monitor& monitor);
    std::string url_of(std::string_view revision, std::string_view file) const;
    /// Throws for any response but a success.
    void check(const HttpResponse& response) const;
    std::optional<Bytes> cached_size(std::string_view file) const;
    std::optional<RemoteFile> describe(std::string_view file, const Monitor& monitor) const;

    HubSettings settings_;
    std::string repository_;
    std::string revision_;
    HubCache cache_;
    std::string commit_;
    std::string offline_note_;
};

}  // namespace tidemark
