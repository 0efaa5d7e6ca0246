#include "engine/runtime/parameter_store.h"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace tidemark {

ParameterStore::ParameterStore(const Plan& plan, const Backend& backend,
                               std::shared_ptr<DevicePool> pool)
    : backend_(&backend),
      pool_(std::move(pool)),
      tensors_(plan.persistent_tensors),
      bytes_(plan.persistent_bytes),
      memory_(bytes_ == 0 ? nullptr : pool_->allocator().allocate(backend, bytes_)) {}

std::byte* ParameterStore::address(const Value& value) const {
    const PersistentTensor& tensor = find(value.name);
    if (tensor.value.type != value.type) {
        throw std::logic_error(fmt::format("the store has '{}' with another type", value.name));
    }
    return memory_.get() + tensor.offset;
}

void ParameterStore::write(std::string_view name, const Tensor& from, std::int64_t row) {
    const auto& [value, offset] = find(name);
    backend_->upload(from, memory_.get() + offset + row_offset(value.type, from.type(), row));
}

void ParameterStore::read(std::string_view name, Tensor& to, std::int64_t row) const {
    const auto& [value, offset] = find(name);
    backend_->download(memory_.get() + offset + row_offset(value.type, to.type(), row), to);
}

const PersistentTensor& ParameterStore::find(std::string_view name) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) {
        throw std::logic_error(fmt::format("the store has no tensor '{}'", name));
    }
    return found->second;
}

}  // namespace tidemark
