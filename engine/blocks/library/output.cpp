#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/blocks/common.h"
#include "engine/support/text.h"

namespace tidemark::blocks {
namespace {

/// Axes of size one change nothing about the order of values, so [N, 1] labels serve as [N].
bool same_but_for_ones(Shape a, Shape b) {
    std::erase(a, 1);
    std::erase(b, 1);
    return a == b;
}

/// Whether the prediction has a channel for each class wherever the data has a label.
bool scores_classes(const Shape& prediction, const TargetSpec& target) {
    return !target.classes.empty() && prediction.front() >= std::ssize(target.classes) &&
           same_but_for_ones(without_batch(prediction), target.shape);
}

void check_classes(const Shape& prediction, const TargetSpec& target) {
    if (target.min < 0) {
        reject("cross_entropy needs classes, integers from 0, but the data's targets go down to {}",
               target.min);
    }
    if (target.classes.empty()) {
        reject(
            "cross_entropy needs classes, integers from 0, but the data's targets are other "
            "numbers; use mse, or save the targets as integers");
    }
    if (!scores_classes(prediction, target)) {
        reject("receives {}, but the data's {} classes need {}", to_string(prediction),
               target.classes.size(),
               to_string(with_batch(std::ssize(target.classes), target.shape)));
    }
}

void check_values(const Shape& prediction, const TargetSpec& target) {
    if (!same_but_for_ones(prediction, target.shape) && !scores_classes(prediction, target)) {
        reject("receives {}, but the data's targets are {}", to_string(prediction),
               to_string(target.shape.empty() ? Shape{1} : target.shape));
    }
}

void check_probabilities(const Shape& prediction, const TargetSpec& target) {
    check_values(prediction, target);
    if (!scores_classes(prediction, target) && (target.min < 0 || target.max > 1)) {
        reject("binary_cross_entropy needs targets from 0 to 1, but the data's are from {} to {}",
               target.min, target.max);
    }
}

/// Each class weighs as much in all as any other. One that training never sees keeps the weight 1.
PropertyValue balanced_weights(std::int64_t classes, const TargetSpec* target) {
    if (target == nullptr || target->class_counts.empty()) {
        reject(R"('class_weights' is "balanced", but there is no data to count the classes in)");
    }
    std::vector<std::int64_t> counts = target->class_counts;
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
        *stated == "balanced" ? balanced_weights(classes, block.data_target()) : *stated;
    if (std::ssize(weights.list()) != classes) {
        reject("has {} class weights, but receives {} classes", weights.list().size(), classes);
    }
    for (const PropertyValue& weight : weights.list()) {
        op.weights.push_back(static_cast<float>(weight.number()));
    }
    block.resolve("class_weights", weights);
    return op;
}

/// For each channel, how many negative targets there are to each positive one; 1 where either kind
/// is lacking.
PropertyValue balanced_positives(const Shape& prediction, const TargetSpec* target) {
    const std::size_t channels = prediction.front();
    if (target == nullptr || target->positives.empty()) {
        reject(R"('class_weights' is "balanced", but there is no data to count the classes in)");
    }
    std::vector<LabelCount> counts(channels);
    if (element_count(prediction) > element_count(target->shape)) {  // one-hot
        const std::vector<std::int64_t>& classes = target->class_counts;
        const double all = std::accumulate(classes.begin(), classes.end(), 0.0);
        std::ranges::transform(classes, counts.begin(), [&](std::int64_t count) {
            return LabelCount{static_cast<double>(count), all};
        });
    } else {
        for (std::size_t part = 0; part < target->positives.size(); ++part) {
            counts[part * channels / target->positives.size()].include(target->positives[part]);
        }
    }
    PropertyValue::List weights;
    for (const auto [positive, all] : counts) {
        weights.emplace_back(positive > 0 && positive < all ? (all - positive) / positive : 1);
    }
    return weights;
}

std::vector<float> stated_positive_weights(BlockContext& block, const Shape& prediction) {
    const PropertyValue* stated = block.properties().find("class_weights");
    if (stated == nullptr) {
        return {};
    }
    const PropertyValue resolved =
        *stated == "balanced" ? balanced_positives(prediction, block.data_target()) : *stated;
    block.resolve("class_weights", resolved);
    const std::vector<double> weights = resolved.numbers();
    if (prediction.front() == 1 && weights.size() == 2) {
        return {static_cast<float>(weights[1] / weights[0])};
    }
    if (std::ssize(weights) != prediction.front()) {
        reject("has {} class weights, but receives {}", weights.size(),
               counted(prediction.front(), "channel"));
    }
    return {weights.begin(), weights.end()};
}

Criterion compare_with_classes(BlockContext& block) {
    if (const TargetSpec* target = block.data_target()) {
        check_classes(without_batch(block.shape(block.input())), *target);
    }
    return {.targets = Targets::classes,
            .metrics = MetricKind::classes,
            .cross_entropy = stated_cross_entropy(block),
            .adds_dice = block["loss"] == "dice_cross_entropy"};
}

/// Gradients come from the standardised targets, but the loss is reported in the user's units.
void undo_standardization(Criterion& criterion, const std::vector<double>& deviations) {
    if (deviations.empty()) {
        return;
    }
    criterion.deviations = deviations;
    const int power = criterion.distance.distance == ops::Distance::squared ? 2 : 1;
    const double largest = std::ranges::max(deviations);
    criterion.unit = std::pow(largest, power);
    for (const double deviation : deviations) {
        criterion.distance.units.push_back(
            static_cast<float>(std::pow(deviation / largest, power)));
    }
}

Criterion compare_with_values(BlockContext& block, ops::Distance distance) {
    const Shape prediction = without_batch(block.shape(block.input()));
    const bool logistic = distance == ops::Distance::logistic;
    if (block["label_smoothing"].number() > 0) {
        reject("'label_smoothing' needs the loss cross_entropy or dice_cross_entropy, not {}",
               block["loss"].text());
    }
    if (!logistic && block.properties().find("class_weights") != nullptr) {
        reject("'class_weights' needs one of the cross-entropies, not {}", block["loss"].text());
    }
    Criterion criterion{.targets = logistic ? Targets::probabilities : Targets::values,
                        .distance = ops::MeanDistance{distance}};
    const TargetSpec* target = block.data_target();
    if (logistic) {
        if (target != nullptr) {
            check_probabilities(prediction, *target);
        }
        criterion.distance.positive_weights = stated_positive_weights(block, prediction);
        // Label by label, a model that names no class at all would be right about most of them.
        const bool is_one_hot =
            target != nullptr && element_count(prediction) > element_count(target->shape);
        criterion.metrics =
            prediction.front() == 1 || is_one_hot ? MetricKind::classes : MetricKind::labels;
    } else if (target != nullptr) {
        check_values(prediction, *target);
        undo_standardization(criterion, target->deviations);
    }
    return criterion;
}

Criterion stated_criterion(BlockContext& block) {
    if (block["loss"] == "flow") {
        return {.metrics = MetricKind::likelihood};
    }
    if (block["loss"] == "mse") {
        return compare_with_values(block, ops::Distance::squared);
    }
    if (block["loss"] == "l1") {
        return compare_with_values(block, ops::Distance::absolute);
    }
    return block["loss"] == "binary_cross_entropy"
               ? compare_with_values(block, ops::Distance::logistic)
               : compare_with_classes(block);
}

Link stated_link(const BlockContext& block) {
    if (!block["probabilities"].flag()) {
        return Link::identity;
    }
    if (!block["loss"].text().ends_with("cross_entropy")) {
        reject("'probabilities' needs one of the cross-entropies, not {}", block["loss"].text());
    }
    return block["loss"] == "binary_cross_entropy" ? Link::sigmoid : Link::softmax;
}

float stated_margin(const BlockContext& block, MetricKind metrics) {
    const double threshold = block["threshold"].number();
    const std::int64_t channels = block.shape(block.input()).at(1);
    if (threshold != 0.5 &&
        (metrics == MetricKind::values || (metrics == MetricKind::classes && channels > 2))) {
        reject(
            "'threshold' decides between two classes or for each of several labels, but this model "
            "gives {}",
            metrics == MetricKind::values ? "values" : fmt::format("one of {} classes", channels));
    }
    return log_odds(threshold);
}

ValueId lower_output(BlockContext& block) {
    const OutputFormat format{stated_link(block), block["channels_last"].flag()};
    std::optional<Criterion> criterion;
    if (block.has_targets()) {
        criterion = stated_criterion(block);
        criterion->margin = stated_margin(block, criterion->metrics);
        criterion->weight = static_cast<float>(block["weight"].number());
        criterion->follows_tokens = block.positions_of(block.input()).has_value();
    }
    block.declare_output(format, std::move(criterion));
    return block.input();
}

Block output_block() {
    return {
        .type = "output",
        .title = "Output",
        .kind = BlockKind::terminal,
        .help =
            "Compares what it receives with the data's targets. With several, the loss is the sum "
            "of theirs.",
        .properties =
            {{.name = "loss",
              .kind = PropertyKind::choice,
              .help = "The three cross-entropies take logits, for each sample or position. The "
                      "Dice one adds 1 minus the mean over classes of the batch's soft Dice score. "
                      "They leave out a target that is negative. Flow needs no targets: it is the "
                      "input's negative log-likelihood, in nats for each value, under a standard "
                      "normal on what the block receives.",
              .initial = "cross_entropy",
              .choices = {"cross_entropy", "binary_cross_entropy", "dice_cross_entropy", "mse",
                          "l1", "flow"}},
             {.name = "weight",
              .kind = PropertyKind::number,
              .help = "What its loss is multiplied by.",
              .fallback = 1,
              .min = 0,
              .max = 1e9},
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
                      "rare it is in the training split. Under binary_cross_entropy each weighs a "
                      "channel's positive targets against its negative ones.",
              .absent = "all alike"},
             {.name = "threshold",
              .kind = PropertyKind::number,
              .help = "The probability above which a label, or the second of two classes, is "
                      "predicted.",
              .fallback = 0.5,
              .min = 1e-6,
              .max = 1 - 1e-6},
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
