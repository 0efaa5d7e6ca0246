#include "engine/blocks/criterion.h"

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/metrics.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark {

LossValues emit_loss(Builder& builder, const Criterion& criterion, ValueId prediction,
                     ValueId target) {
    const std::vector operands{prediction, target};
    const std::vector mean = criterion.targets == Targets::classes
                                 ? builder.emit_all(criterion.cross_entropy, operands)
                                 : builder.emit_all(criterion.distance, operands);
    if (!criterion.adds_dice) {
        return {mean[0], {mean[1]}};
    }
    const std::vector dice = builder.emit_all(ops::Dice{}, operands);
    return {builder.emit(ops::add, {mean[0], dice[0]}), {mean[1], dice[1]}};
}

std::vector<ValueId> emit_metrics(Builder& builder, const Criterion& criterion, ValueId prediction,
                                  ValueId target) {
    switch (criterion.metrics) {
    case MetricKind::classes:
        return builder.emit_all(ops::CompareClasses{criterion.margin}, {prediction, target});
    case MetricKind::labels:
        return builder.emit_all(ops::CountLabels{criterion.margin}, {prediction, target});
    case MetricKind::values:
    case MetricKind::likelihood:
        break;
    }
    // A single channel may have a deviation for each of its parts.
    const Extent x(builder.shape(prediction));
    if (const std::int64_t parts = std::ssize(criterion.deviations); parts > x.channels) {
        const ops::Reshape by_part{{x.batch, parts, x.positions / parts}};
        prediction = builder.emit(by_part, {prediction});
        target = builder.emit(by_part, {target});
    }
    return builder.emit_all(ops::AbsoluteError{}, {prediction, target});
}

}  // namespace tidemark
