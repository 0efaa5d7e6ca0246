#include "engine/runtime/devices.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/support/error.h"

namespace tidemark {

std::unique_ptr<Backend> open_device(const DeviceChoice& choice) {
    if (choice.name != "cpu") {
        reject("the device '{}' is not available: this version trains on the CPU only",
               choice.name);
    }
    return std::make_unique<CpuBackend>(choice.threads);
}

}  // namespace tidemark
