#pragma once

#include <memory>
#include <string>

#include "engine/backends/backend.h"

namespace tidemark {

struct DeviceChoice {
    /// Or "cuda".
    std::string name = "cpu";
    /// 0 for one on each core.
    int threads = 0;
};

/// Throws an InputError if there is no such device: a MissingDevice if only this machine lacks it.
std::unique_ptr<Backend> open_device(const DeviceChoice& choice);

}  // namespace tidemark
