#include "engine/runtime/allocator.h"

#include <algorithm>
#include <utility>

#include "engine/support/error.h"

namespace tidemark {

DeviceMemory Allocator::allocate(Bytes size) {
    if (const Bytes available = backend_.available_bytes(); size > available) {
        reject("training needs {}, but only {} of memory is available; try a smaller batch",
               format_bytes(size), format_bytes(available));
    }
    DeviceMemory memory = backend_.allocate(size);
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
