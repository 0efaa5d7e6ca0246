#pragma once

#include <chrono>
#include <set>

#include "engine/runtime/reports.h"
#include "engine/runtime/session.h"

namespace tidemark {

/// Profiles one step: each block's time, and the selected block's output.
class Profiler {
public:
    Profiler(const Session& session, const StepPlan& step, const Watch& watch, StepReport& report);

    /// Just before the step runs.
    void start() { last_ = Clock::now(); }
    void within(const ProfileEvent& event);
    void after(std::size_t place);

    /// Of each instruction that has run, without the time that looking into it took.
    const std::vector<double>& milliseconds() const { return milliseconds_; }

private:
    using Clock = std::chrono::steady_clock;

    void find_view(const std::string& block);
    void take_samples(const ProfileEvent& event);
    void take_gradients(const Instruction& instruction);

    const Session& session_;
    const StepPlan& step_;
    StepReport& report_;
    std::set<ValueId> gradients_;
    BlockView view_;
    ValueId viewed_ = 0;
    /// The instruction after which that value is there; or, for a fused op, the member that writes
    /// it.
    std::optional<std::size_t> viewed_after_;
    std::optional<std::size_t> viewed_member_;
    /// The first samples of that value.
    Tensor samples_;
    /// The instruction that is running, and the time that its events account for.
    std::size_t place_ = 0;
    double event_milliseconds_ = 0;
    Clock::time_point last_;
    std::vector<double> milliseconds_;
};

/// Hands a value to `take` chunk by chunk, from within an InstructionHook.
void peek_in_chunks(const Session& session, const StepPlan& step, ValueId value,
                    const std::function<void(const Tensor&)>& take);

}  // namespace tidemark
