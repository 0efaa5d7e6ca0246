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

void IdLists::append(std::span<const TokenId> ids) {
    pending_.append(ids);
    if (constexpr std::int64_t run = 4096; pending_.size() > run) {
        flush();
    }
}

void IdLists::end_list() {
    flush();
    starts_.push_back(bytes_.size() / pending_.width_);
}

PackedIds IdLists::part(std::int64_t list, std::int64_t first, std::int64_t count) const {
    const int width = pending_.width_;
    return {width, bytes_.text((starts_[list] + first) * width,
                               std::clamp<std::int64_t>(length(list) - first, 0, count) * width)};
}

void IdLists::flush() {
    bytes_.append(pending_.bytes_);
    pending_.bytes_.clear();
}

}  // namespace tidemark
