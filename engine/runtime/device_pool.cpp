#include "engine/runtime/device_pool.h"

#include <utility>

#include "engine/backends/accelerator.h"

namespace tidemark {

Bytes DevicePool::cached_bytes() const {
    Bytes total = 0;
    for (const auto& [instance, cache] : caches_) {
        total += cache.memory ? cache.made_for.size : 0;
    }
    return total;
}

void DevicePool::move_to(const Backend& backend) {
    if (const bool on_host = as_accelerator(backend) == nullptr;
        std::exchange(is_on_host_, on_host) != on_host) {
        clear_cache();
    }
}

Bytes DevicePool::prepare_for(const CacheNeeds& needs) {
    std::erase_if(caches_, [&](const auto& entry) { return !needs.contains(entry.first); });
    Bytes surplus = 0;
    for (auto& [instance, cache] : caches_) {
        const CacheNeed& need = needs.at(instance);
        if (cache.made_for.shapes != need.shapes || cache.made_for.size < need.size) {
            cache.memory.reset();
        }
        surplus += cache.memory ? cache.made_for.size - need.size : 0;
    }
    return surplus;
}

DevicePool::Lease DevicePool::lease(const std::string& instance, const CacheNeed& need,
                                    const Backend& backend) {
    const auto [entry, is_new] = caches_.try_emplace(instance);
    Cache& cache = entry->second;
    if (cache.memory) {
        return {cache.memory.get(), Outcome::hit};
    }
    cache = {need, allocator_.allocate(backend, need.size)};
    return {cache.memory.get(), is_new ? Outcome::built : Outcome::rebuilt};
}

}  // namespace tidemark
