#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/support/monitor.h"

namespace tidemark {

/// Whether it is a relative path that stays within any folder.
bool is_inner_path(std::string_view name);
bool is_hex(std::string_view text, std::size_t digits);
inline bool is_commit(std::string_view text) {
    return is_hex(text, 40);
}

/// Keeps other downloads of a file out, huggingface_hub's too, for as long as it lives.
class DownloadLock {
public:
    /// Waits for it. Throws Stopped, or std::system_error.
    DownloadLock(const std::filesystem::path& file, const Monitor& monitor);
    DownloadLock(const DownloadLock&) = delete;
    DownloadLock& operator=(const DownloadLock&) = delete;
    ~DownloadLock();

private:
    bool try_lock(const std::filesystem::path& file);

    int descriptor_ = -1;
};

/// One repository's part of the cache, laid out as huggingface_hub does. It trusts the names that
/// it is given.
class HubCache {
public:
    using Path = std::filesystem::path;

    HubCache(const Path& root, std::string_view repository);

    Path snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }
    Path blob(std::string_view etag) const { return folder_ / "blobs" / etag; }
    Path lock_file(const std::string& etag) const { return locks_ / (etag + ".lock"); }

    /// What a revision stood for when it was last fetched, if that has a snapshot.
    std::optional<std::string> commit_of(const std::string& revision) const;
    bool is_known_absent(std::string_view commit, std::string_view file) const;

    // These two do nothing to a cache that is read-only.
    void record_commit(const std::string& revision, const std::string& commit) const;
    void record_absent(std::string_view commit, std::string_view file) const;

    /// Puts a blob into a snapshot.
    void link(std::string_view commit, std::string_view file, std::string_view etag) const;

private:
    Path folder_;
    Path locks_;
};

}  // namespace tidemark
