#include "engine/data/text/packed_ids.h"

#include <algorithm>

namespace tidemark {

PackedIds::PackedIds(std::int64_t vocabulary) {
    while (vocabulary > std::int64_t{1} << 8 * width_) {
        ++width_;
    }
}

void PackedIds::append(std::span<const TokenId> ids) {
    for (const TokenId id : ids) {
        for (int byte = 0; byte < width_; ++byte) {
            bytes_.push_back(static_cast<char>(id >> 8 * byte));
        }
    }
}

PackedIds PackedIds::part(std::int64_t first, std::int64_t count) const {
    return {width_, bytes_.substr(first * width_, count * width_)};
}

Tensor PackedIds::padded(std::int64_t length) const {
    Tensor ids(TensorType{{length}});
    const std::span values = ids.floats();
    std::ranges::fill(values, -1.0f);
    for (std::int64_t place = 0; place < std::min(size(), length); ++place) {
        TokenId id = 0;
        for (int byte = 0; byte < width_; ++byte) {
            id |= static_cast<unsigned char>(bytes_[place * width_ + byte]) << 8 * byte;
        }
        values[place] = static_cast<float>(id);
    }
    return ids;
}

}  // namespace tidemark
