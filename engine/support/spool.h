#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/bytes.h"

namespace tidemark {

class RandomAccessFile;

/// Bytes that lie in memory up to some size, and move to a temporary file once they pass it.
/// Threads may read it side by side. Errors are a RandomAccessFile's.
class Spool {
public:
    /// It starts with that many zeros.
    explicit Spool(Bytes max_in_memory, Bytes size = 0);
    Spool(Spool&&) noexcept;
    Spool& operator=(Spool&&) noexcept;
    ~Spool();

    Bytes size() const { return filed_ + std::ssize(tail_); }
    bool is_in_memory() const { return file_ == nullptr; }

    void append(std::string_view bytes);
    template <class T>
    void append(std::span<T> values) {
        append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    }

    // These stay within size(), and count in values of their type.

    template <class T>
    void read(std::int64_t first, std::span<T> to) const {
        read_bytes(bytes_for<T>(first), std::as_writable_bytes(to));
    }
    template <class T>
    void write(std::int64_t first, std::span<T> from) {
        write_bytes(bytes_for<T>(first), std::as_bytes(from));
    }
    /// At most `count`.
    std::string text(Bytes offset, Bytes count) const;

private:
    void flush();
    void read_bytes(Bytes offset, std::span<std::byte> to) const;
    void write_bytes(Bytes offset, std::span<const std::byte> from);

    Bytes max_in_memory_;
    /// The first `filed_` bytes are in the file, and the rest in the tail.
    std::unique_ptr<RandomAccessFile> file_;
    Bytes filed_ = 0;
    std::string tail_;
};

}  // namespace tidemark
