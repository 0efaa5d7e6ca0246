#pragma once

#include "engine/model/data_settings.h"

namespace tidemark {

/// Samples stay on disk, but their hashes, splits and order do not. Throws a MemoryShortage, before
/// any of that is made, if `bytes_each` more for each would pass the limit.
void check_room_for_samples(const DataSettings& settings, std::int64_t count, Bytes bytes_each);

}  // namespace tidemark
