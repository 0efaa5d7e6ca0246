#pragma once

#include <memory>
#include <string>

#include "engine/backends/backend.h"

namespace tidemark {

struct DeviceChoice {
    std::string name = "cpu";
    /// 0 for one on each core.
    int threads = 0;
};

/// Throws an InputError if there is no such device.
std::unique_ptr<Backend> open_device(const DeviceChoice& choice);

}  // namespace tidemark
