#pragma once

#include "engine/compiler/recompute.h"
#include "engine/compiler/steps.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// The plans for one run, from the fastest down to the smallest. They differ in what is recomputed
/// and in nothing else, and are found as they are asked for.
class Ladder {
public:
    /// Throws an InputError, with a line for each mistake, if the model cannot be trained.
    Ladder(const Model& model, const DataFacts* data, const Backend& backend,
           Reuse reuse = Reuse::planned, std::stop_token stop = {});

    /// Whether there is such a rung. Rung 0 always is. Throws Stopped if that is asked for
    /// meanwhile.
    bool reach(std::size_t rung);
    /// These two are for a rung that has been reached. The bound takes no placing of buffers.
    Bytes least_peak(std::size_t rung) const;
    Plan plan(std::size_t rung);

    /// As the rungs do not depend on the budget, a smaller one never gives a higher peak.
    std::optional<Plan> first_within(Bytes budget);
    /// That or, if there is none, the smallest of all.
    Plan fit(Bytes budget);

private:
    struct Rung {
        Order order;
        Bytes live_peak = 0;
        double cost = 0;
    };

    Monitor monitor_;
    KernelCache kernels_;
    Reuse reuse_;
    std::int64_t batch_;
    /// Drafts. They differ in their batch alone, so one order serves them all.
    std::vector<StepPlan> training_;
    /// Finished.
    std::vector<StepPlan> others_;
    Recomputation recomputation_;
    std::vector<Rung> rungs_;
    Bytes resident_bytes_ = 0;
    /// What the steps that recompute nothing need.
    Bytes floor_bytes_ = 0;
    bool exhausted_ = false;
};

}  // namespace tidemark
