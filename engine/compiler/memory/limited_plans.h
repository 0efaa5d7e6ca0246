#pragma once

#include "engine/compiler/memory/offloading.h"
#include "engine/compiler/memory/rematerialization_plans.h"

namespace tidemark {

/// The ways to train a model in less memory with the same results: smaller parts of a batch,
/// recomputation and offloading, in any combination. They are for a back end on the host, and are
/// found as they are asked for.
class LimitedPlans {
public:
    /// Whether it is to answer for many limits, and so keeps all that it finds, which takes memory.
    enum class Use { once, often };

    /// The model and the data must outlive it. Errors are as RematerializationPlans has them.
    LimitedPlans(const Model& model, const DataSpec* data, const Backend& backend,
                 std::stop_token stop = {}, Use use = Use::once);

    /// The cheapest within the limit, by the static estimate.
    std::optional<Plan> cheapest_within(const MemoryLimit& limit);
    /// The one that the least limit admits.
    Plan smallest(const MemoryLimit& limit);

private:
    /// The plans for one size of the parts.
    struct Family {
        Family(RematerializationPlans made, const Plan& first);

        RematerializationPlans plans;
        Offloader offloader;
        /// Of its first level, with nothing offloaded.
        double cost;
    };

    /// It may last only until the next call.
    Family& family(std::int64_t part);
    Plan deepest_of(Family& family, const MemoryLimit& limit);
    std::optional<Plan> cheapest_of(Family& family, const MemoryLimit& limit, double max_cost);
    Plan finished(Plan plan) const;

    const Model& model_;
    const DataSpec* data_;
    const Backend& backend_;
    std::stop_token stop_;
    Use use_;
    KernelCache kernels_;
    /// From the model's own down.
    std::vector<std::int64_t> parts_;
    std::map<std::int64_t, Family> families_;
    /// That of the model's own parts.
    double first_cost_ = 0;
};

}  // namespace tidemark
