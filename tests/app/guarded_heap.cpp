// Preloaded in place of glibc's heap. Each block ends at a page that cannot be touched, and a freed
// one cannot be touched either. Unlike ASan, that also catches what Qt and oneDNN do.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>

#include <sys/mman.h>
#include <unistd.h>

namespace {

struct Header {
    char* pages;
    std::size_t length;
    std::size_t size;
};

Header& header_of(void* block) {
    return *(static_cast<Header*>(block) - 1);
}

char* forbid(char* pages, std::size_t length) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return static_cast<char*>(
        ::mmap(pages, length, PROT_NONE, pages == nullptr ? flags : flags | MAP_FIXED, -1, 0));
}

void* allocate(std::size_t size, std::size_t alignment = 1) {
    static std::atomic<char*> unused = forbid(nullptr, std::size_t{1} << 36);
    const auto page = static_cast<std::size_t>(::getpagesize());
    alignment = std::max(alignment, alignof(std::max_align_t));
    const std::size_t length = (sizeof(Header) + alignment + size + page - 1) / page * page;
    char* pages = unused.fetch_add(static_cast<std::ptrdiff_t>(length + page));
    if (::mprotect(pages, length, PROT_READ | PROT_WRITE) != 0) {
        return nullptr;
    }
    char* block = pages + (length - size) / alignment * alignment;
    header_of(block) = {pages, length, size};
    return block;
}

void release(void* block) {
    if (block != nullptr) {
        forbid(header_of(block).pages, header_of(block).length);
    }
}

}  // namespace

// NOLINTBEGIN(readability-*): these are glibc's names
extern "C" {
void* malloc(std::size_t size) noexcept {
    return allocate(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
    return allocate(count * size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return allocate(size, alignment);
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
    return allocate(size, alignment);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
    *block = allocate(size, alignment);
    return *block == nullptr ? 1 : 0;
}

void* realloc(void* block, std::size_t size) noexcept {
    void* moved = allocate(size);
    if (block != nullptr && moved != nullptr) {
        std::memcpy(moved, block, std::min(size, header_of(block).size));
        release(block);
    }
    return moved;
}

void free(void* block) noexcept {
    release(block);
}
}
// NOLINTEND(readability-*)
