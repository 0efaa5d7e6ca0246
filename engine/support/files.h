#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "engine/support/bytes.h"

namespace tidemark {

/// Opening a pipe would wait for a writer, and a device may never end.
void check_is_no_stream(const std::filesystem::path& path);

/// The first `limit` bytes of a file. Throws an InputError that gives the cause but not the path.
std::string read_file_start(const std::filesystem::path& path, Bytes limit);

/// A whole file, refused if it is larger than `limit`. Errors are as above.
std::string read_file(const std::filesystem::path& path, Bytes limit);

/// Leaves either the old file or the whole new one, whatever happens meanwhile.
void write_file_atomically(const std::filesystem::path& path, std::string_view content);

class NewFile;
/// The same, for content that `write` appends chunk by chunk. If that throws, the old file stays.
void write_file_atomically(const std::filesystem::path& path,
                           const std::function<void(NewFile&)>& write);

/// Removes the drafts in a folder, named `prefix`...THREAD.part, whose writers were killed.
void remove_abandoned_drafts(const std::filesystem::path& folder, std::string_view prefix);

/// A file that this object alone writes to. Failures throw std::system_error.
class NewFile {
public:
    enum class Opening {
        /// Fails if something is there already.
        create,
        /// Goes on at the end of a file, or makes it.
        extend,
    };

    explicit NewFile(std::filesystem::path path, Opening opening = Opening::create);
    NewFile(const NewFile&) = delete;
    NewFile& operator=(const NewFile&) = delete;
    ~NewFile();

    /// Adds all of `content` or none of it.
    void append(std::string_view content);
    void truncate(Bytes size);
    void flush_to_disk() const;
    /// False if another holds the lock. It lasts as long as this object and its process do.
    bool try_lock() const;

private:
    std::filesystem::path path_;
    int descriptor_;
    Bytes size_ = 0;
};

/// Whether a NewFile, in any process, holds the file's lock. Asking disturbs nobody.
bool is_locked(const std::filesystem::path& path);

}  // namespace tidemark
