#include "engine/analysis/trade_offs.h"

#include <algorithm>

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
    const auto point_of = [&](const Plan& plan) {
        return TradeOff{limit.peak_of(plan).total(), plan.relative_time};
    };
    Bytes tensors = 0;
    std::vector points{[&] {
        const Plan plan = compile(model, data, backend, Reuse::planned, stop);
        tensors = plan.peak_bytes;
        return point_of(plan);
    }()};
    LimitedPlans plans(model, data, backend, stop);
    const TradeOff least = point_of(plans.smallest(limit));
    std::vector<MemoryLimit> limits;
    for (Bytes peak = points.front().peak_bytes;;) {
        const Bytes step = std::max(
            static_cast<Bytes>((1 - spacing) * static_cast<double>(tensors)), 64 * kibibyte);
        tensors -= step;
        peak -= step;
        if (peak <= least.peak_bytes) {
            break;
        }
        limits.push_back(limit.at(peak));
    }
    std::vector found(limits.size() + 1, least);
    plans.improve(limits,
                  [&](std::size_t place, const Plan& plan) { found[place] = point_of(plan); });
    std::ranges::stable_sort(found, std::greater<>{}, &TradeOff::peak_bytes);
    std::ranges::copy_if(found, std::back_inserter(points), [&](const TradeOff& point) {
        return point.peak_bytes < points.back().peak_bytes;
    });
    return points;
}

}  // namespace tidemark
