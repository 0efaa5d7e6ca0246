#pragma once

#include <map>

#include "engine/compiler/memory/buffer_assignment.h"
#include "engine/runtime/allocator.h"

namespace tidemark {

/// A device's memory as it outlasts a run: the meter, and what cached blocks keep. One session uses
/// it at a time.
class DevicePool {
public:
    enum class Outcome {
        hit,
        /// The block had nothing yet.
        built,
        /// What it had was too small, or was made for other shapes.
        rebuilt,
    };

    struct Lease {
        std::byte* memory;
        Outcome outcome;
    };

    Allocator& allocator() { return allocator_; }
    Bytes cached_bytes() const;

    /// Releases all caches if they lie on another device than this one.
    void move_to(const Backend& backend);
    /// Releases every cache that does not serve one of these needs as it is. Returns by how much
    /// the rest are larger than needed.
    Bytes prepare_for(const CacheNeeds& needs);
    /// A block's cache, for a need that the pool is prepared for. It lasts until it is
    /// cleared.
    Lease lease(const std::string& instance, const CacheNeed& need, const Backend& backend);
    void clear_cache() { caches_.clear(); }

private:
    struct Cache {
        CacheNeed made_for;
        /// Null while it waits to be rebuilt.
        DeviceMemory memory;
    };

    Allocator allocator_;
    bool is_on_host_ = true;
    std::map<std::string, Cache, std::less<>> caches_;
};

}  // namespace tidemark
