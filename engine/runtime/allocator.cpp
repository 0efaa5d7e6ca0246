#include "engine/runtime/allocator.h"

#include <algorithm>
#include <utility>

namespace tidemark {

DeviceMemory Allocator::allocate(const Backend& backend, Bytes size) {
    DeviceMemory memory = backend.allocate(size);
    held_ += size;
    peak_ = std::max(peak_, held_);
    ++allocations_;
    auto metered = [this, size, release = memory.get_deleter()](std::byte* address) {
        release(address);
        held_ -= size;
    };
    return {memory.release(), std::move(metered)};
}

}  // namespace tidemark
