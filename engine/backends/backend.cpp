#include "engine/backends/backend.h"

#include <new>
#include <utility>

#include "engine/support/system_memory.h"

namespace tidemark {

Bytes HostBackend::available_bytes() const {
    return available_memory();
}

DeviceMemory HostBackend::allocate(Bytes size) const {
    static constexpr std::align_val_t alignment{buffer_alignment};
    return {static_cast<std::byte*>(::operator new(size, alignment)),
            [](std::byte* memory) { ::operator delete(memory, alignment); }};
}

Kernel plain_kernel(std::string implementation, Launch launch, Bytes scratch_bytes) {
    return {std::move(implementation), scratch_bytes,
            [launch = std::move(launch)] { return launch; }};
}

}  // namespace tidemark
