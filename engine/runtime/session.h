#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "engine/compiler/plan.h"
#include "engine/runtime/allocator.h"

namespace tidemark {

/// What one step did with memory, counted as it ran. Residents are not part of it.
struct StepUsage {
    /// The sizes of all the tensors and scratch that it wrote, added up.
    Bytes requested = 0;
    /// How far into the arena's transient part they reached.
    Bytes occupied = 0;
    std::int64_t allocations = 0;
};

/// A plan with its arena and its kernels built. Running a step allocates nothing.
/// It is used from the thread that made it.
class Session {
public:
    /// Called after each instruction, with its place in the program.
    using Probe = std::function<void(std::size_t)>;

    /// The residents start undefined.
    Session(Plan plan, const Backend& backend);

    const Plan& plan() const { return plan_; }
    const Allocator& allocator() const { return allocator_; }

    void write_resident(std::string_view name, const Tensor& from);
    Tensor read_resident(std::string_view name) const;

    /// `step` is one of plan().steps. Feeds are written before each run and results read after it,
    /// because the steps share their memory.
    void write(const StepPlan& step, ValueId feed, const Tensor& from);
    StepUsage run(const StepPlan& step, const Probe& probe = {});
    void read(const StepPlan& step, ValueId result, Tensor& to) const;

    std::byte* address(const Buffer& buffer) const;

private:
    struct Call {
        Launch launch;
        std::vector<std::byte*> inputs;
        std::vector<std::byte*> outputs;
        std::byte* scratch = nullptr;
    };

    std::vector<Call> bind(const StepPlan& step) const;
    const Resident& resident(std::string_view name) const;
    std::byte* address(const StepPlan& step, ValueId id) const;

    const Backend& backend_;
    Plan plan_;
    Allocator allocator_;
    DeviceMemory arena_;
    /// By step, then by instruction.
    std::vector<std::vector<Call>> calls_;
};

}  // namespace tidemark
