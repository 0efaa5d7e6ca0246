#include "engine/compiler/plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tidemark {
namespace {

void add_residents(Plan& plan, const Program& program) {
    for (const Instruction& instruction : program.instructions) {
        for (const ValueId id : instruction.inputs) {
            const Value& value = program.values[id];
            if (is_resident(value.role) &&
                plan.residents.try_emplace(value.name, value, plan.resident_bytes).second) {
                plan.resident_bytes += aligned(value.type.bytes());
            }
        }
    }
}

std::size_t fullest_moment(const StepPlan& step) {
    std::vector<Bytes> live(step.program.instructions.size() + 2);
    for (const Buffer& buffer : step.buffers.all) {
        live[buffer.life.first] += buffer.life.size;
        live[buffer.life.last + 1] -= buffer.life.size;
    }
    std::partial_sum(live.begin(), live.end(), live.begin());
    return std::ranges::max_element(live) - live.begin();
}

}  // namespace

const StepPlan* Plan::find_step(Mode mode, std::int64_t batch) const {
    const auto found = std::ranges::find_if(
        steps, [&](const StepPlan& step) { return step.mode == mode && step.batch == batch; });
    return found == steps.end() ? nullptr : &*found;
}

Plan make_plan(std::vector<StepPlan> steps) {
    Plan plan{.steps = std::move(steps)};
    Bytes transient_bytes = 0;
    for (const StepPlan& step : plan.steps) {
        add_residents(plan, step.program);
        for (const Buffer& buffer : step.buffers.all) {
            transient_bytes = std::max(transient_bytes, buffer.offset + buffer.life.size);
        }
    }
    plan.peak_bytes = plan.resident_bytes + transient_bytes;
    return plan;
}

LivePeak find_live_peak(const Plan& plan) {
    LivePeak peak;
    const auto count = [&](BufferKind kind, Bytes size) {
        peak.total += size;
        peak.by_kind.at(static_cast<std::size_t>(kind)) += size;
    };
    for (const auto& [name, resident] : plan.residents) {
        count(kind_of(resident.value.role), aligned(resident.value.type.bytes()));
    }
    const StepPlan& step = plan.steps.front();
    const std::size_t moment = fullest_moment(step);
    for (const Buffer& buffer : step.buffers.all) {
        if (buffer.life.first <= moment && moment <= buffer.life.last) {
            count(buffer.kind, buffer.life.size);
            peak.by_block[buffer.block] += buffer.life.size;
        }
    }
    return peak;
}

}  // namespace tidemark
