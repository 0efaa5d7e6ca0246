#include "engine/analysis/trade_offs.h"

#include "engine/compiler/compile.h"
#include "engine/compiler/memory/limited_plans.h"

namespace tidemark {
namespace {

/// From one point's tensors to the next's.
constexpr double spacing = 0.92;

}  // namespace

std::vector<TradeOff> find_trade_offs(const Model& model, const DataSpec* data,
                                      const Backend& backend, const std::stop_token& stop) {
    const CompileSettings settings(model);
    const auto choices = settings.kernel_choices(backend);
    RematerializationPlans plans(model, settings, data, *choices.front(), Reuse::planned, stop);
    std::vector<TradeOff> points;
    const auto add = [&](const Plan& plan) {
        if (points.empty() || plan.peak_bytes < points.back().peak_bytes) {
            points.push_back({plan.peak_bytes, plan.relative_time});
        }
    };
    add(plans.plan(0));
    Bytes last = plans.min_peak(0);
    for (std::size_t level = 1; plans.reach(level); ++level) {
        if (static_cast<double>(plans.min_peak(level)) < spacing * static_cast<double>(last)) {
            last = plans.min_peak(level);
            add(plans.fit(plans.plan(level).peak_bytes));  // an earlier level may fit that budget
        }
    }
    add(plans.fit(0));
    for (std::size_t next = 1; next < choices.size(); ++next) {
        add(RematerializationPlans(model, settings, data, *choices[next], Reuse::planned, stop)
                .fit(0));
    }
    return points;
}

std::vector<TradeOff> find_trade_offs(const Model& model, const DataSpec* data,
                                      const Backend& backend, const MemoryLimit& limit,
                                      const std::stop_token& stop) {
    std::optional<Plan> plan = compile(model, data, backend, Reuse::planned, stop);
    LimitedPlans plans(model, data, backend, stop, LimitedPlans::Use::often);
    std::vector<TradeOff> points;
    const auto add = [&](const Plan& found) {
        if (const Bytes peak = limit.peak_of(found).total();
            points.empty() || peak < points.back().peak_bytes) {
            points.push_back({peak, found.relative_time});
        }
    };

    for (constexpr Bytes min_step = 256 * kibibyte; plan;) {
        add(*plan);
        const auto step = static_cast<Bytes>((1 - spacing) * static_cast<double>(plan->peak_bytes));
        const ProcessPeak peak = limit.peak_of(*plan);
        plan = plans.cheapest_within(
            limit.at(peak.tensors + peak.beside_tensors() - std::max(step, min_step)));
    }
    add(plans.smallest(limit));
    return points;
}

}  // namespace tidemark
