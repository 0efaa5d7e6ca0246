#include "engine/data/room.h"

#include "engine/support/error.h"
#include "engine/support/system_memory.h"
#include "engine/support/text.h"

namespace tidemark {

void check_room_for_samples(const DataSettings& settings, std::int64_t count, Bytes bytes_each) {
    // Less is left to the plan, which names all that is needed.
    if (count * bytes_each < 32 * mebibyte) {
        return;
    }
    const ProcessMemory process = measure_process();
    const Bytes limit = settings.limit.value_or(process.automatic_limit());
    if (const Bytes needed = process.resident + count * bytes_each; needed > limit) {
        throw MemoryShortage(fmt::format(
            "keeping track of its {} takes {} in all, over the memory limit of {}",
            counted(count, "sample"), format_bytes_up(needed + needed / 16), format_bytes(limit)));
    }
}

}  // namespace tidemark
