#include "engine/runtime/session.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace tidemark {
namespace {

void check_type(const Tensor& tensor, const Value& value) {
    if (tensor.type() != value.type) {
        throw std::logic_error(fmt::format("'{}' is {}, but the host's tensor is {}", value.name,
                                           to_string(value.type.shape), to_string(tensor.shape())));
    }
}

}  // namespace

Session::Session(Plan plan, const Backend& backend)
    : backend_(backend),
      plan_(std::move(plan)),
      allocator_(backend),
      arena_(allocator_.allocate(plan_.peak_bytes)) {
    backend_.adopt_thread();
    for (const StepPlan& step : plan_.steps) {
        calls_.push_back(bind(step));
    }
}

void Session::write_resident(std::string_view name, const Tensor& from) {
    check_type(from, resident(name).value);
    backend_.upload(from, arena_.get() + resident(name).offset);
}

Tensor Session::read_resident(std::string_view name) const {
    Tensor tensor(resident(name).value.type);
    backend_.download(arena_.get() + resident(name).offset, tensor);
    return tensor;
}

void Session::write(const StepPlan& step, ValueId feed, const Tensor& from) {
    check_type(from, step.program.values.at(feed));
    backend_.upload(from, address(step, feed));
}

void Session::read(const StepPlan& step, ValueId result, Tensor& to) const {
    check_type(to, step.program.values.at(result));
    backend_.download(address(step, result), to);
}

StepUsage Session::run(const StepPlan& step, const Probe& probe) {
    StepUsage usage;
    const std::int64_t allocations_before = allocator_.allocations();
    const std::byte* const transient_start = arena_.get() + plan_.resident_bytes;
    const auto meter = [&](const std::byte* start, Bytes size) {
        usage.requested += aligned(size);
        usage.occupied = std::max(usage.occupied, start - transient_start + aligned(size));
    };

    const std::vector<Value>& values = step.program.values;
    for (ValueId id = 0; id < values.size(); ++id) {
        if (values[id].role == Role::feed) {
            meter(address(step, id), values[id].type.bytes());
        }
    }
    const std::vector<Call>& calls = calls_.at(&step - plan_.steps.data());
    for (std::size_t time = 0; time < calls.size(); ++time) {
        const Call& call = calls[time];
        call.launch({call.inputs, call.outputs, call.scratch});
        for (std::size_t index = 0; index < call.outputs.size(); ++index) {
            meter(call.outputs[index],
                  values[step.program.instructions[time].outputs[index]].type.bytes());
        }
        if (call.scratch != nullptr) {
            meter(call.scratch, step.kernels[time].scratch_bytes);
        }
        if (probe) {
            probe(time);
        }
    }
    usage.allocations = allocator_.allocations() - allocations_before;
    return usage;
}

std::byte* Session::address(const Buffer& buffer) const {
    return arena_.get() + plan_.resident_bytes + buffer.offset;
}

std::vector<Session::Call> Session::bind(const StepPlan& step) const {
    std::vector<Call> calls;
    for (const Instruction& instruction : step.program.instructions) {
        Call call{step.kernels[calls.size()].build()};
        for (const ValueId id : instruction.inputs) {
            call.inputs.push_back(address(step, id));
        }
        for (const ValueId id : instruction.outputs) {
            call.outputs.push_back(address(step, id));
        }
        if (const auto scratch = step.buffers.of_scratch[calls.size()]) {
            call.scratch = address(step.buffers.all[*scratch]);
        }
        calls.push_back(std::move(call));
    }
    return calls;
}

const Resident& Session::resident(std::string_view name) const {
    const auto found = plan_.residents.find(name);
    if (found == plan_.residents.end()) {
        throw std::logic_error(fmt::format("the plan has no resident '{}'", name));
    }
    return found->second;
}

std::byte* Session::address(const StepPlan& step, ValueId id) const {
    if (const auto buffer = step.buffers.of_value.at(id)) {
        return address(step.buffers.all[*buffer]);
    }
    return arena_.get() + resident(step.program.values[id].name).offset;
}

}  // namespace tidemark
