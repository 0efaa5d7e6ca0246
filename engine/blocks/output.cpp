#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/blocks/common.h"
#include "engine/ir/ops/elementwise.h"

namespace tidemark::blocks {
namespace {

/// Axes of size one change nothing about the order of values, so [N, 1] labels serve as [N].
bool same_but_for_ones(Shape a, Shape b) {
    std::erase(a, 1);
    std::erase(b, 1);
    return a == b;
}

/// Whether the prediction has a channel for each class wherever the data has a label.
bool scores_classes(const Shape& prediction, const DataSpec& data) {
    return !data.description.classes.empty() &&
           prediction.front() >= std::ssize(data.description.classes) &&
           same_but_for_ones(without_batch(prediction), data.target);
}

void check_classes(const Shape& prediction, const DataSpec& data) {
    if (data.min_target < 0) {
        reject("cross_entropy needs classes, integers from 0, but the data's targets go down to {}",
               data.min_target);
    }
    if (data.description.classes.empty()) {
        reject(
            "cross_entropy needs classes, integers from 0, but the data's targets are other "
            "numbers; use mse, or save the targets as integers");
    }
    if (!scores_classes(prediction, data)) {
        reject("receives {}, but the data's {} classes need {}", to_string(prediction),
               data.description.classes.size(),
               to_string(with_batch(std::ssize(data.description.classes), data.target)));
    }
}

void check_values(const Shape& prediction, const DataSpec& data) {
    if (!same_but_for_ones(prediction, data.target) && !scores_classes(prediction, data)) {
        reject("receives {}, but the data's targets are {}", to_string(prediction),
               to_string(data.target.empty() ? Shape{1} : data.target));
    }
}

void check_probabilities(const Shape& prediction, const DataSpec& data) {
    check_values(prediction, data);
    if (!scores_classes(prediction, data) && (data.min_target < 0 || data.max_target > 1)) {
        reject("binary_cross_entropy needs targets from 0 to 1, but the data's are from {} to {}",
               data.min_target, data.max_target);
    }
}

/// Each class weighs as much in all as any other. One that training never sees keeps the weight 1.
PropertyValue balanced_weights(std::int64_t classes, const DataSpec* data) {
    if (data == nullptr || data->class_counts.empty()) {
        reject(R"('class_weights' is "balanced", but there is no data to count the classes in)");
    }
    std::vector<std::int64_t> counts = data->class_counts;
    counts.resize(classes);
    const double even = std::accumulate(counts.begin(), counts.end(), 0.0) /
                        static_cast<double>(classes - std::ranges::count(counts, 0));
    PropertyValue::List weights;
    for (const std::int64_t count : counts) {
        weights.emplace_back(count == 0 ? 1 : even / static_cast<double>(count));
    }
    return weights;
}

ops::CrossEntropy stated_cross_entropy(BlockContext& block) {
    ops::CrossEntropy op{static_cast<float>(block["label_smoothing"].number())};
    const PropertyValue* stated = block.properties().find("class_weights");
    if (stated == nullptr) {
        return op;
    }
    const std::int64_t classes = block.shape(block.input()).at(1);
    const PropertyValue weights =
        *stated == "balanced" ? balanced_weights(classes, block.data()) : *stated;
    if (std::ssize(weights.list()) != classes) {
        reject("has {} class weights, but receives {} classes", weights.list().size(), classes);
    }
    for (const PropertyValue& weight : weights.list()) {
        op.weights.push_back(static_cast<float>(weight.number()));
    }
    block.resolve("class_weights", weights);
    return op;
}

void compare_with_classes(BlockContext& block) {
    const Shape shape = block.shape(block.input());
    if (const DataSpec* data = block.data()) {
        check_classes(without_batch(shape), *data);
    }
    const std::vector operands{block.input(), block.declare_target(ops::classes_for(shape))};
    Criterion criterion{.targets = Targets::classes,
                        .cross_entropy = stated_cross_entropy(block),
                        .adds_dice = block["loss"] == "dice_cross_entropy"};
    const std::vector mean = block.emit_all(criterion.cross_entropy, operands);
    ValueId loss = mean[0];
    std::vector sums{mean[1]};
    if (criterion.adds_dice) {
        const std::vector dice = block.emit_all(ops::Dice{}, operands);
        loss = block.emit(ops::add, {loss, dice[0]});
        sums.push_back(dice[1]);
    }
    block.set_loss(loss, std::move(sums), std::move(criterion));
}

/// Gradients come from the standardised targets, but the loss is reported in the user's units.
void undo_standardization(Criterion& criterion, const std::vector<double>& deviations) {
    if (deviations.empty()) {
        return;
    }
    const int power = criterion.distance.distance == ops::Distance::squared ? 2 : 1;
    const double largest = std::ranges::max(deviations);
    criterion.unit = std::pow(largest, power);
    for (const double deviation : deviations) {
        criterion.distance.units.push_back(
            static_cast<float>(std::pow(deviation / largest, power)));
    }
}

void compare_with_values(BlockContext& block, ops::Distance distance) {
    const Shape shape = block.shape(block.input());
    const bool logistic = distance == ops::Distance::logistic;
    if (block["label_smoothing"].number() > 0 ||
        block.properties().find("class_weights") != nullptr) {
        reject(
            "'label_smoothing' and 'class_weights' need the loss cross_entropy or "
            "dice_cross_entropy, not {}",
            block["loss"].text());
    }
    Criterion criterion{.targets = logistic ? Targets::probabilities : Targets::values,
                        .distance = ops::MeanDistance{distance}};
    if (const DataSpec* data = block.data(); data != nullptr && logistic) {
        check_probabilities(without_batch(shape), *data);
    } else if (data != nullptr) {
        check_values(without_batch(shape), *data);
        undo_standardization(criterion, data->description.target_normalization.deviation);
    }
    const std::vector mean =
        block.emit_all(criterion.distance, {block.input(), block.declare_target({shape})});
    block.set_loss(mean[0], {mean[1]}, std::move(criterion));
}

Link stated_link(const BlockContext& block) {
    if (!block["probabilities"].flag()) {
        return Link::identity;
    }
    if (block["loss"] == "mse" || block["loss"] == "l1") {
        reject("'probabilities' needs one of the cross-entropies, not {}", block["loss"].text());
    }
    return block["loss"] == "binary_cross_entropy" ? Link::sigmoid : Link::softmax;
}

ValueId lower_output(BlockContext& block) {
    block.set_prediction(block.input(), {stated_link(block), block["channels_last"].flag()});
    if (!block.has_targets()) {
        return block.input();
    }
    if (block["loss"] == "mse") {
        compare_with_values(block, ops::Distance::squared);
    } else if (block["loss"] == "l1") {
        compare_with_values(block, ops::Distance::absolute);
    } else if (block["loss"] == "binary_cross_entropy") {
        compare_with_values(block, ops::Distance::logistic);
    } else {
        compare_with_classes(block);
    }
    return block.input();
}

Block output_block() {
    return {
        .type = "output",
        .title = "Output",
        .kind = BlockKind::terminal,
        .help = "Compares what it receives with the data's targets. A model has one.",
        .properties =
            {{.name = "loss",
              .kind = PropertyKind::choice,
              .help = "The three cross-entropies take logits, for each sample or position. The "
                      "Dice one adds 1 minus the mean over classes of the batch's soft Dice score. "
                      "They leave out a target that is negative.",
              .initial = "cross_entropy",
              .choices = {"cross_entropy", "binary_cross_entropy", "dice_cross_entropy", "mse",
                          "l1"}},
             {.name = "label_smoothing",
              .kind = PropertyKind::number,
              .help =
                  "The share of a cross-entropy's target that is spread evenly over all classes.",
              .fallback = 0,
              .min = 0,
              .max = 1},
             {.name = "class_weights",
              .kind = PropertyKind::weights,
              .help = "How much each class counts in a cross-entropy. Balanced weighs each by how "
                      "rare it is in the training split.",
              .absent = "all alike"},
             {.name = "probabilities",
              .kind = PropertyKind::flag,
              .help = "Predicted arrays and exports give the softmax of the logits or, under "
                      "binary_cross_entropy, their sigmoid. The loss still takes the logits.",
              .fallback = false},
             {.name = "channels_last",
              .kind = PropertyKind::flag,
              .help = "Predicted arrays and exports have their channels last. Targets and masks "
                      "stay as they are.",
              .fallback = false}},
        .lower = lower_output};
}

}  // namespace

std::vector<Block> output_blocks() {
    return {output_block()};
}

}  // namespace tidemark::blocks
