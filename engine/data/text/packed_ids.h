#pragma once

#include <span>
#include <string>

#include "engine/data/identity.h"
#include "engine/io/tokenizer/token_ids.h"
#include "engine/ir/tensor.h"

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
    PackedIds(int width, std::string bytes) : width_(width), bytes_(std::move(bytes)) {}

    int width_ = 1;
    std::string bytes_;
};

}  // namespace tidemark
