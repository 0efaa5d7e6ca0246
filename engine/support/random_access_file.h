#pragma once

#include <ctime>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "engine/support/bytes.h"

namespace tidemark {

/// A file that is read and written at offsets, and never mapped, as mapped pages count as resident.
/// Threads may share it. Reading throws an InputError that gives the cause but not the path, and
/// writing a std::system_error.
class RandomAccessFile {
public:
    /// For reading. It stays this file, even if another takes its name.
    explicit RandomAccessFile(std::filesystem::path path);
    /// An empty one without a name, in temporary_folder().
    RandomAccessFile();
    RandomAccessFile(const RandomAccessFile&) = delete;
    RandomAccessFile& operator=(const RandomAccessFile&) = delete;
    ~RandomAccessFile();

    /// Of a temporary file, its folder.
    const std::filesystem::path& path() const { return path_; }
    /// When it was opened.
    Bytes size() const { return size_; }
    /// Whether anyone has written to it since.
    bool has_changed() const;

    void read(Bytes offset, std::span<std::byte> to) const;
    /// Lets the system start reading in the background.
    void prefetch(Bytes offset, Bytes count) const;
    void write(Bytes offset, std::span<const std::byte> from) const;
    /// What it gains is zeros.
    void resize(Bytes size) const;

private:
    std::filesystem::path path_;
    int descriptor_ = -1;
    Bytes size_ = 0;
    std::timespec modified_{};
};

/// $TMPDIR, or else /var/tmp, as /tmp is often held in memory.
std::filesystem::path temporary_folder();
/// What is free there.
Bytes temporary_space();
/// Throws an InputError unless that much is. `what` begins the message: "the array would unpack
/// to".
void check_temporary_space(Bytes size, std::string_view what);

}  // namespace tidemark
