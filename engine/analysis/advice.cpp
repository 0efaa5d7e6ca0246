#include "engine/analysis/advice.h"

#include <algorithm>

#include "engine/compiler/compile.h"
#include "engine/compiler/memory/rematerialization_plans.h"
#include "engine/compiler/settings.h"
#include "engine/model/edits.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Tries changed models against one model's budget.
class Fitter {
public:
    Fitter(const Model& model, const DataSpec* data, const Backend& backend, std::stop_token stop)
        : budget_(memory_budget(model).value_or(0)),
          data_(data),
          backend_(backend),
          stop_(std::move(stop)) {}

    /// Empty if it does not fit, or the change made a mistake.
    std::optional<Bytes> peak_of(const Model& model) const {
        try {
            const CompileSettings settings(model);
            for (const auto& choice : settings.kernel_choices(backend_)) {
                Monitor{stop_}.check();
                if (const std::optional<Plan> plan =
                        RematerializationPlans(model, settings, data_, *choice, Reuse::planned,
                                               stop_)
                            .first_within(budget_)) {
                    return plan->peak_bytes;
                }
            }
            return std::nullopt;
        } catch (const InputError&) {
            return std::nullopt;
        }
    }

    /// The largest value of a training setting that fits, up to `max`; 0 if none does.
    std::int64_t largest(Model model, const std::string& setting, std::int64_t max) const {
        const auto fits = [&](std::int64_t value) {
            model.training[setting] = value;
            return peak_of(model).has_value();
        };
        std::int64_t good = 0;
        std::int64_t bad = max + 1;
        // From 4, as a batch of 1 may be a mistake rather than too large.
        for (std::int64_t next = std::min<std::int64_t>(4, max); good + 1 < bad;
             next = std::min(4 * good + 2, (good + bad) / 2)) {
            (fits(next) ? good : bad) = next;
        }
        // Scratch and gaps do not grow evenly, so a value just past one that fails may fit.
        for (std::int64_t next = bad + 1; good > 0 && next <= std::min(good + 3, max); ++next) {
            good = fits(next) ? next : good;
        }
        return good;
    }

private:
    Bytes budget_;
    const DataSpec* data_;
    const Backend& backend_;
    std::stop_token stop_;
};

/// Turns a group that ends in `in + branch` into a reversible block with that branch, at half its
/// width, as F and G. Returns whether the node was such a group.
bool make_reversible(Node& node) {
    if (node.type != "group") {
        return false;
    }
    Graph branch = node.lists.at("nodes");
    const Node* sum = branch.find(branch.result);
    if (sum == nullptr || sum->type != "add" || sum->sources.size() != 2 ||
        std::ranges::count(sum->sources, list_input) != 1) {
        return false;
    }
    const std::string last = sum->sources[sum->sources[0] == list_input ? 1 : 0];
    remove_node(branch, std::string(branch.result));
    branch.result = last;
    for_each_node(branch, [](Node& inner) {
        for (auto& [name, value] : inner.properties) {
            if ((name == "channels" || name == "features" || name == "hidden" ||
                 name == "groups") &&
                value.is<std::int64_t>()) {
                value = (value.integer() + 1) / 2;
            }
        }
    });
    node.type = "reversible";
    node.lists = {{"f", std::move(branch)}};
    return true;
}

/// Converts every group that can be without a mistake, and returns their ids.
std::vector<std::string> make_groups_reversible(Model& model, const DataSpec* data) {
    std::vector<std::string> ids;
    for_each_node(model.graph, [&](Node& node) {
        if (const Node before = node;
            make_reversible(node) && has_errors(analyze(model, data).diagnostics)) {
            node = before;
        } else if (node.type != before.type) {
            ids.push_back(node.id);
        }
    });
    return ids;
}

}  // namespace

std::vector<TradeOff> find_trade_offs(const Model& model, const DataSpec* data,
                                      const Backend& backend, const std::stop_token& stop) {
    constexpr double spacing = 0.92;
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

std::int64_t largest_batch(const Model& model, const DataSpec* data, const Backend& backend,
                           const std::stop_token& stop) {
    Model whole = model;
    whole.training.erase("micro_batch");
    return Fitter(model, data, backend, stop)
        .largest(whole, "batch", data == nullptr ? 1 << 30 : data->training_samples);
}

Model with_whole_batch(Model model, std::int64_t batch) {
    model.training["batch"] = batch;
    model.training.erase("micro_batch");
    return model;
}

std::vector<Remedy> find_remedies(const Model& model, const DataSpec* data, const Backend& backend,
                                  const std::stop_token& stop) {
    const Fitter fitter(model, data, backend, stop);
    const std::int64_t batch = CompileSettings(model).full_batch(data);
    std::vector<Remedy> remedies;
    const auto offer = [&](std::string change, std::string effect, Model changed) {
        if (const auto peak = fitter.peak_of(changed)) {
            remedies.push_back({std::move(change), std::move(effect), std::move(changed), *peak});
        }
    };
    if (const std::int64_t max = fitter.largest(model, "micro_batch", batch - 1); max > 0) {
        const std::int64_t size = largest_micro_batch(batch, max);
        Model changed = model;
        changed.training["micro_batch"] = size;
        offer(fmt::format("micro-batches of {}", size),
              find_batch_norm(analyze(model, data).program) ? "changes the numerics"
                                                            : "changes no result",
              std::move(changed));
    }
    Model smaller = model;
    const bool had_parts = smaller.training.erase("micro_batch") > 0;
    if (const std::int64_t size = fitter.largest(smaller, "batch", batch - 1); size > 0) {
        smaller.training["batch"] = size;
        offer(fmt::format("a batch of {}{}", size, had_parts ? " without micro-batches" : ""),
              "changes the numerics", std::move(smaller));
    }
    Model reversible = model;
    reversible.frozen.reset();
    if (const auto ids = make_groups_reversible(reversible, data); !ids.empty()) {
        offer(ids.size() == 1 ? "making " + ids.front() + " reversible"
                              : fmt::format("making {} groups reversible", ids.size()),
              "changes the model", std::move(reversible));
    }
    return remedies;
}

std::string describe(const Remedy& remedy, Bytes min_peak) {
    return fmt::format("{}: saves {}, {}", remedy.change,
                       format_bytes(min_peak - remedy.peak_bytes), remedy.effect);
}

}  // namespace tidemark
