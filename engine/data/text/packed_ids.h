#pragma once

#include <limits>
#include <span>
#include <string>

#include "engine/data/identity.h"
#include "engine/io/tokenizer/token_ids.h"
#include "engine/ir/tensor.h"
#include "engine/support/spool.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// Ids in as few bytes each as a vocabulary needs, the least significant first. Those of text that
/// is read as bytes are thus the text itself, and have its hash.
class PackedIds {
public:
    explicit PackedIds(std::int64_t vocabulary);

    std::int64_t size() const { return std::ssize(bytes_) / width_; }
    void append(std::span<const TokenId> ids);
    void append(const PackedIds& other) { bytes_ += other.bytes_; }
    /// At most `count`.
    PackedIds part(std::int64_t first, std::int64_t count) const;

    SampleId hash() const { return hash_of(bytes_); }
    /// As a sample holds them, with -1 after the last.
    Tensor padded(std::int64_t length) const;

private:
    friend class IdLists;

    PackedIds(int width, std::string bytes) : width_(width), bytes_(std::move(bytes)) {}

    int width_ = 1;
    std::string bytes_;
};

/// Many lists of such ids, in memory or on disk. Threads may read it side by side.
class IdLists {
public:
    IdLists(std::int64_t vocabulary, Bytes max_in_memory)
        : pending_(vocabulary), bytes_(max_in_memory), starts_(max_in_memory, 1) {}

    /// To the list in hand.
    void append(std::span<const TokenId> ids);
    void end_list();

    std::int64_t size() const { return std::ssize(starts_) - 1; }
    std::int64_t length(std::int64_t list) const { return starts_[list + 1] - starts_[list]; }
    /// At most `count`.
    PackedIds part(std::int64_t list, std::int64_t first = 0,
                   std::int64_t count = std::numeric_limits<std::int64_t>::max()) const;

private:
    void flush();

    PackedIds pending_;
    Spool bytes_;
    /// In ids.
    Indices starts_;
};

}  // namespace tidemark
