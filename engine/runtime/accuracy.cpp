#include "engine/runtime/accuracy.h"

#include <numeric>

#include "engine/runtime/feeds.h"

namespace tidemark {

namespace {

double accuracy_of(const Tensor& logits, const Tensor& classes) {
    const Extent extent(logits.shape());
    std::int64_t right = 0;
    for (std::int64_t row = 0; row < extent.rows(); ++row) {
        const std::int64_t sample = row / extent.positions;
        const auto logit = [&](std::int64_t c) {
            return logits.floats()[(sample * extent.channels + c) * extent.positions +
                                   row % extent.positions];
        };
        std::int64_t best = 0;
        for (std::int64_t c = 1; c < extent.channels; ++c) {
            best = logit(c) > logit(best) ? c : best;
        }
        right += best == classes.integers()[row] ? 1 : 0;
    }
    return static_cast<double>(right) / static_cast<double>(extent.rows());
}

double binary_accuracy_of(const Tensor& logits, const Tensor& probabilities) {
    const double right = std::inner_product(
        logits.floats().begin(), logits.floats().end(), probabilities.floats().begin(), 0.0,
        std::plus<>{},
        [](float logit, float probability) { return (logit > 0) == (probability > 0.5f) ? 1 : 0; });
    return right / static_cast<double>(logits.floats().size());
}

}  // namespace

std::optional<double> measure_accuracy(const Session& session, const StepPlan& step) {
    const Ports& ports = step.ports;
    if (ports.targets == Targets::values) {
        return std::nullopt;
    }
    const std::vector<Value>& values = step.program.values;
    Tensor logits(piece_beside(values[ports.prediction].type, values[ports.target].type));
    Tensor targets(piece_beside(values[ports.target].type, values[ports.prediction].type));
    const std::int64_t rows = logits.shape().front();
    double sum = 0;
    for (std::int64_t row = 0; row < step.batch; row += rows) {
        session.read(step, ports.prediction, logits, row);
        session.read(step, ports.target, targets, row);
        sum +=
            (ports.targets == Targets::classes ? accuracy_of : binary_accuracy_of)(logits, targets);
    }
    return sum * static_cast<double>(rows) / static_cast<double>(step.batch);
}

}  // namespace tidemark
