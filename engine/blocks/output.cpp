#include "engine/blocks/common.h"

namespace tidemark::blocks {
namespace {

/// Axes of size one change nothing about the order of values, so [N, 1] labels serve as [N].
bool same_but_for_ones(Shape a, Shape b) {
    std::erase(a, 1);
    std::erase(b, 1);
    return a == b;
}

/// Whether the prediction has a channel for each class wherever the data has a label.
bool scores_classes(const Shape& prediction, const DataFacts& data) {
    return !data.classes.empty() && prediction.front() >= std::ssize(data.classes) &&
           same_but_for_ones(without_batch(prediction), data.target);
}

void check_classes(const Shape& prediction, const DataFacts& data) {
    if (data.classes.empty()) {
        reject(
            "cross_entropy needs classes, integers from 0, but the data's targets are other "
            "numbers; use mse, or save the targets as integers");
    }
    if (!scores_classes(prediction, data)) {
        reject("receives {}, but the data's {} classes need {}", to_string(prediction),
               data.classes.size(), to_string(with_batch(std::ssize(data.classes), data.target)));
    }
}

void check_values(const Shape& prediction, const DataFacts& data) {
    if (!same_but_for_ones(prediction, data.target) && !scores_classes(prediction, data)) {
        reject("receives {}, but the data's targets are {}", to_string(prediction),
               to_string(data.target.empty() ? Shape{1} : data.target));
    }
}

ValueId lower(BlockContext& block) {
    const ValueId prediction = block.input();
    const Shape shape = block.shape(prediction);
    const bool on_classes = block["loss"] == "cross_entropy";
    if (const DataFacts* data = block.data()) {
        (on_classes ? check_classes : check_values)(without_batch(shape), *data);
    }
    const ValueId target =
        block.feed_target(on_classes ? ops::classes_for(shape) : TensorType{shape});
    const Op loss = on_classes ? Op{ops::CrossEntropy{}} : Op{ops::SquaredError{}};
    block.set_loss(block.emit(loss, {prediction, target}));
    return prediction;
}

}  // namespace

Block output() {
    return {.type = "output",
            .title = "Output",
            .kind = BlockKind::terminal,
            .help = "Compares what it receives with the data's targets. A model has one.",
            .properties = {{.name = "loss",
                            .kind = PropertyKind::choice,
                            .help = "Cross-entropy takes logits, for each sample or position.",
                            .initial = "cross_entropy",
                            .choices = {"cross_entropy", "mse"}}},
            .lower = lower};
}

}  // namespace tidemark::blocks
