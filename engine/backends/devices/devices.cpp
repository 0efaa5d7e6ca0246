#include "engine/backends/devices/devices.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/module/cuda_module.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

std::unique_ptr<Backend> open_device(const DeviceChoice& choice) {
    if (choice.name == "cuda") {
        return open_cuda();
    }
    if (choice.name != "cpu") {
        throw InputError(unknown_name("device", choice.name, {"cpu", "cuda"}));
    }
    return std::make_unique<CpuBackend>(choice.threads);
}

}  // namespace tidemark
