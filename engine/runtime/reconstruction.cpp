#include "engine/runtime/reconstruction.h"

#include <cmath>
#include <limits>

#include <fmt/core.h>

namespace tidemark {

namespace {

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

BlockFigures measure_reconstruction(const Session& session, const StepPlan& step) {
    BlockFigures errors;
    for (const Witness& witness : step.ports.witnesses) {
        Tensor dropped(step.program.values[witness.dropped].type);
        Tensor rebuilt = dropped;
        session.read(step, witness.dropped, dropped);
        session.read(step, witness.rebuilt, rebuilt);
        double& worst = errors[witness.block];
        worst = std::max(worst, relative_distance(dropped.floats(), rebuilt.floats()));
    }
    return errors;
}

Diagnostic reconstruction_warning(const std::string& block, double error) {
    const std::string how = std::isfinite(error)
                                ? fmt::format("with a relative error of {:.2g}", error)
                                : "as NaN or infinity";
    return {
        Severity::warning, block,
        fmt::format(
            "its input is rebuilt {}, so its gradients are wrong; set 'keep_input' "
            "('keep_input_inverse' for an inverse), or use an additive coupling or fewer repeats",
            how)};
}

}  // namespace tidemark
