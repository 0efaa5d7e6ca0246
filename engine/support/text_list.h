#pragma once

#include "engine/support/spool.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// A text for each sample or row, in memory or on disk as a SpooledVector is.
class TextList {
public:
    /// It starts with that many empty texts.
    explicit TextList(Bytes share, std::int64_t size = 0)
        : texts_(share / 8), extents_(share, size) {}

    std::int64_t size() const { return extents_.size(); }
    bool empty() const { return extents_.empty(); }

    std::string operator[](std::int64_t place) const {
        const Extent extent = extents_[place];
        return texts_.text(extent.offset, extent.size);
    }

    void push_back(std::string_view text) { extents_.push_back(store(text)); }
    /// Leaves a text that is there already.
    void fill_in(std::int64_t place, std::string_view text) {
        if (extents_[place].size == 0) {
            extents_.set(place, store(text));
        }
    }
    /// Whether any text is not empty.
    bool has_text() const { return texts_.size() > 0; }

private:
    struct Extent {
        Bytes offset = 0;
        Bytes size = 0;
    };

    Extent store(std::string_view text) {
        texts_.append(text);
        return {texts_.size() - std::ssize(text), std::ssize(text)};
    }

    Spool texts_;
    SpooledVector<Extent> extents_;
};

}  // namespace tidemark
