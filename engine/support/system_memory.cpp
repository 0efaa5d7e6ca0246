#include "engine/support/system_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
#include <string>

#include <malloc.h>
#include <unistd.h>

#include "engine/support/cgroups.h"

namespace tidemark {
namespace {

/// Of a file whose lines begin with a name and a number.
std::map<std::string, Bytes> read_amounts(const std::filesystem::path& file) {
    std::map<std::string, Bytes> amounts;
    std::ifstream table(file);
    for (std::string name; table >> name; table.clear()) {
        if (Bytes amount = 0; table >> amount) {
            amounts[name] = amount;
        }
        table.clear();
        table.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    return amounts;
}

/// Its limit, less what all its processes hold and cannot give up. Cached files can be, but for
/// those that are mapped, such as their code.
Bytes room_in_cgroup(const std::filesystem::path& folder) {
    Bytes room = std::numeric_limits<Bytes>::max();
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        if (Bytes limit = 0; std::ifstream(folder / name) >> limit) {
            room = std::min(room, limit);
        }
    }
    if (room > Bytes{1} << 60U) {
        return room;
    }
    std::map<std::string, Bytes> held = read_amounts(folder / "memory.stat");
    return room -
           (held.contains("total_rss")
                ? held["total_rss"] + held["total_shmem"] + held["total_mapped_file"]
                : held["anon"] + held["shmem"] + held["file_mapped"] + held["slab_unreclaimable"]);
}

}  // namespace

Bytes resident_memory() {
    Bytes mapped_pages = 0;
    Bytes resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return resident_pages * ::sysconf(_SC_PAGESIZE);
}

// getrusage() would count what the parent held before it started this program.
Bytes peak_resident_memory() {
    return read_amounts("/proc/self/status")["VmHWM:"] * kibibyte;
}

Bytes available_memory(const std::filesystem::path& root) {
    const std::map<std::string, Bytes> machine = read_amounts(root / "proc/meminfo");
    const auto stated = machine.find("MemAvailable:");
    Bytes available = stated != machine.end() ? stated->second * kibibyte
                                              : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
    for (const std::filesystem::path& folder : cgroup_folders("memory", root)) {
        available = std::min(available, room_in_cgroup(folder));
    }
    return std::max<Bytes>(available, 0);
}

void trim_heap() {
    ::malloc_trim(0);
}

ProcessMemory measure_process() {
    trim_heap();
    return {resident_memory(), available_memory()};
}

ProcessMemory measure_loaded_process() {
    ProcessMemory process = measure_process();
    process.peak = peak_resident_memory();
    return process;
}

void keep_heap_small() {
    // NOLINTBEGIN(concurrency-mt-unsafe): main() calls it before there are threads
    ::mallopt(M_MMAP_THRESHOLD, 2 * mebibyte);
    ::mallopt(M_TRIM_THRESHOLD, 4 * mebibyte);
    // NOLINTEND(concurrency-mt-unsafe)
}

// Below a GiB it is constant, so that a higher limit does not raise the least that a job needs.
Bytes data_share(Bytes limit) {
    return std::clamp(least_data_share + (limit - gibibyte) / 32, least_data_share, 512 * mebibyte);
}

}  // namespace tidemark
