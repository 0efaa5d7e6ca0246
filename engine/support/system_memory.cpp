#include "engine/support/system_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include <unistd.h>

namespace tidemark {

Bytes resident_memory() {
    Bytes mapped_pages = 0;
    Bytes resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return resident_pages * ::sysconf(_SC_PAGESIZE);
}

Bytes available_memory() {
    Bytes available = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
    std::ifstream table("/proc/meminfo");
    std::string name;
    for (Bytes amount = 0; table >> name >> amount;) {
        if (name == "MemAvailable:") {
            available = amount * kibibyte;
        }
        table.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    if (Bytes limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
        available = std::min(available, std::max<Bytes>(limit - resident_memory(), 0));
    }
    return available;
}

}  // namespace tidemark
