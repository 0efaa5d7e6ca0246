#include "engine/support/paged_file.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tidemark {
namespace {

constexpr Bytes page_size = 4 * kibibyte;

}  // namespace

PagedFile::PagedFile(Bytes cache_size)
    : slots_(std::bit_floor<std::size_t>(std::max<Bytes>(cache_size / page_size, 2))),
      pages_(slots_.size() * page_size) {}

void PagedFile::read(Bytes offset, std::span<std::byte> to) {
    const std::scoped_lock lock(mutex_);
    while (!to.empty()) {
        const std::span cached = fetch(offset, std::ssize(to), false);
        std::memcpy(to.data(), cached.data(), cached.size());
        to = to.subspan(cached.size());
        offset += std::ssize(cached);
    }
}

void PagedFile::write(Bytes offset, std::span<const std::byte> from) {
    const std::scoped_lock lock(mutex_);
    while (!from.empty()) {
        const std::span cached = fetch(offset, std::ssize(from), true);
        std::memcpy(cached.data(), from.data(), cached.size());
        from = from.subspan(cached.size());
        offset += std::ssize(cached);
    }
}

std::span<std::byte> PagedFile::fetch(Bytes offset, Bytes count, bool writes) {
    const std::int64_t page = offset / page_size;
    const std::int64_t place = page & (std::ssize(slots_) - 1);
    const std::span bytes = std::span(pages_).subspan(place * page_size, page_size);
    Slot& slot = slots_[place];
    if (slot.page != page) {
        if (slot.is_dirty) {
            file_.write(slot.page * page_size, bytes);
            filed_ = std::max(filed_, (slot.page + 1) * page_size);
        }
        slot = {};  // in case the read fails
        if (page * page_size < filed_) {
            file_.read(page * page_size, bytes);
        } else {
            std::ranges::fill(bytes, std::byte{});
        }
        slot.page = page;
    }
    slot.is_dirty = slot.is_dirty || writes;
    return bytes.subspan(offset % page_size, std::min(count, page_size - offset % page_size));
}

}  // namespace tidemark
