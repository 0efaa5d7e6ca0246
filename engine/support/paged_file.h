#pragma once

#include <mutex>
#include <vector>

#include "engine/support/random_access_file.h"

namespace tidemark {

/// A temporary file behind a cache of pages, for reads and writes that are too small to be worth a
/// system call each. What was never written is zeros. Threads may share it.
class PagedFile {
public:
    explicit PagedFile(Bytes cache_size);

    void read(Bytes offset, std::span<std::byte> to);
    void write(Bytes offset, std::span<const std::byte> from);

private:
    /// Page n can only be in slot n modulo their number.
    struct Slot {
        std::int64_t page = -1;
        bool is_dirty = false;
    };

    /// The cached bytes from there on: `count` of them, or up to the end of their page.
    std::span<std::byte> fetch(Bytes offset, Bytes count, bool writes);

    std::mutex mutex_;
    RandomAccessFile file_;
    Bytes filed_ = 0;
    std::vector<Slot> slots_;
    std::vector<std::byte> pages_;
};

}  // namespace tidemark
