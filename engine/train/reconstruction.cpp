#include "engine/train/reconstruction.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "engine/model/edits.h"

namespace tidemark {

namespace {

constexpr std::string_view error_suffix = ":reconstruction_error";

double relative_distance(std::span<const float> original, std::span<const float> copy) {
    double gap = 0;
    double length = 0;
    for (std::size_t index = 0; index < original.size(); ++index) {
        gap += std::pow(double{copy[index]} - original[index], 2);
        length += std::pow(original[index], 2);
    }
    // Against an input of zeros, the error is absolute.
    const double distance =
        std::sqrt(gap / (length > 0 ? length : static_cast<double>(original.size())));
    return std::isnan(distance) ? std::numeric_limits<double>::infinity() : distance;
}

}  // namespace

PerBlock measure_reconstruction(const Session& session, const StepPlan& step) {
    PerBlock errors;
    for (const ReconstructionProbe& probe : step.signature.probes) {
        Tensor dropped(step.program.values[probe.dropped].type);
        Tensor rebuilt = dropped;
        session.read(step, probe.dropped, dropped);
        session.read(step, probe.rebuilt, rebuilt);
        double& worst = errors[probe.block];
        worst = std::max(worst, relative_distance(dropped.floats(), rebuilt.floats()));
    }
    return errors;
}

std::string describe_drift(double error) {
    return std::isfinite(error)
               ? fmt::format("its input is rebuilt with a relative error of {:.2g}", error)
               : "its input is rebuilt as NaN or infinity";
}

Model keeping_input(Model model, const std::string& block) {
    const NodePlace place = locate(model.graph, block).value_or(NodePlace{});
    Graph& list = *find_list(model.graph, place.list);
    Node& node = *list.find(place.id);
    if (node.type == "reversible") {
        node.properties["keep_input"] = true;
        return model;
    }
    Node& owner = *list.find(node.reference());
    owner.properties["keep_input_inverse"] = true;
    // An inverse also answers for the reversible blocks within the branches that it borrows.
    for (auto& [key, branch] : owner.lists) {
        for_each_node(branch, [](Node& inner) {
            if (inner.type == "reversible") {
                inner.properties["keep_input"] = true;
                inner.properties["keep_input_inverse"] = true;
            }
        });
    }
    return model;
}

DriftRecord::DriftRecord(WeightFile& checkpoint) {
    for (const auto& [name, type] : checkpoint.types()) {
        if (name.ends_with(error_suffix) && type.shape == Shape{1}) {
            checkpoint.read(name, 0, (errors_[name] = Tensor(type)).floats());
        }
    }
}

void DriftRecord::note(const PerBlock& errors) {
    for (const auto& [block, error] : errors) {
        errors_[block + std::string(error_suffix)] = Tensor({1}, {static_cast<float>(error)});
    }
}

bool DriftRecord::is_at_risk(const StepPlan& step) const {
    return std::ranges::any_of(step.signature.probes, [&](const ReconstructionProbe& probe) {
        return error_of(probe.block).value_or(HUGE_VAL) > reconstruction_bound / 10;
    });
}

PerBlock DriftRecord::drifting(const StepPlan& step) const {
    PerBlock found;
    for (const ReconstructionProbe& probe : step.signature.probes) {
        if (const double error = error_of(probe.block).value_or(0); error > reconstruction_bound) {
            found[probe.block] = error;
        }
    }
    return found;
}

std::optional<double> DriftRecord::error_of(const std::string& block) const {
    const auto found = errors_.find(block + std::string(error_suffix));
    return found == errors_.end() ? std::nullopt
                                  : std::optional<double>(found->second.floats().front());
}

}  // namespace tidemark
