#pragma once

#include <memory>

#include "engine/compiler/plan.h"
#include "engine/runtime/device_pool.h"

namespace tidemark {

/// The tensors that outlive a step, by name: trainable and frozen weights, running statistics and
/// the optimizer's state. They lie on the device but outside any arena, so one session can follow
/// another on the same store, and nothing is copied.
class ParameterStore {
public:
    /// For the plan's persistent tensors, which start undefined. The back end must outlive it.
    ParameterStore(const Plan& plan, const Backend& backend, std::shared_ptr<DevicePool> pool);

    const PersistentTensors& tensors() const { return tensors_; }
    WeightTypes types(bool (*wanted)(Role) = is_persistent) const {
        return types_of(tensors_, wanted);
    }
    Bytes bytes() const { return bytes_; }
    const Backend& backend() const { return *backend_; }
    const std::shared_ptr<DevicePool>& pool() const { return pool_; }

    // These throw std::logic_error for a name or a type that the store does not have. The host's
    // tensor may be a run of the device's rows, from `row` on.

    std::byte* address(const Value& value) const;
    void write(std::string_view name, const Tensor& from, std::int64_t row = 0);
    void read(std::string_view name, Tensor& to, std::int64_t row = 0) const;

private:
    const PersistentTensor& find(std::string_view name) const;

    const Backend* backend_;
    std::shared_ptr<DevicePool> pool_;
    PersistentTensors tensors_;
    Bytes bytes_;
    /// Null for a model without weights.
    DeviceMemory memory_;
};

}  // namespace tidemark
