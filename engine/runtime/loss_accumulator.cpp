#include "engine/runtime/loss_accumulator.h"

#include <algorithm>
#include <cmath>

namespace tidemark {

void LossAccumulator::add(const Session& session, const StepPlan& step) {
    const auto read = [&](ValueId result) {
        Tensor sums(step.program.values[result].type);
        session.read(step, result, sums);
        return sums;
    };
    const Tensor mean = read(step.signature.sums.front());
    total_ += mean.floats()[ops::sums::total];
    weight_ += mean.floats()[ops::sums::weight];
    if (criterion_.adds_dice) {
        const Tensor dice = read(step.signature.sums.back());
        dice_.resize(dice.floats().size());
        for (std::size_t place = 0; place < dice_.size(); ++place) {
            dice_[place] += dice.floats()[place] - static_cast<float>(ops::Dice::smoothing);
        }
    }
}

void LossAccumulator::add(const Tensor& output, const Tensor& target) {
    if (criterion_.targets == Targets::classes) {
        add_classes(output, target);
    } else {
        add_distances(output, target);
    }
}

double LossAccumulator::loss() const {
    double loss = criterion_.unit * ops::sums::mean(total_, weight_);
    const std::size_t classes = dice_.size() / 2;
    for (std::size_t c = 0; c < classes; ++c) {
        const double score =
            (dice_[c] + ops::Dice::smoothing) / (dice_[classes + c] + ops::Dice::smoothing);
        loss += (1 - score) / static_cast<double>(classes);
    }
    return loss;
}

Tensor LossAccumulator::dice_sums() const {
    Tensor sums(TensorType{{2, std::ssize(dice_) / 2}});
    std::ranges::transform(dice_, sums.floats().begin(), [](double sum) {
        return static_cast<float>(sum + ops::Dice::smoothing);
    });
    return sums;
}

void LossAccumulator::add_classes(const Tensor& logits, const Tensor& labels) {
    const ops::CrossEntropy& op = criterion_.cross_entropy;
    const std::int64_t classes = logits.shape().front();
    const std::int64_t positions = std::ssize(labels.floats());
    const double spread = op.smoothing / static_cast<double>(classes);
    dice_.resize(criterion_.adds_dice ? 2 * classes : 0);
    std::vector<float> shifted(classes);
    std::vector<float> odds(classes);
    for (std::int64_t position = 0; position < positions; ++position) {
        const std::int64_t label =
            std::llrint(labels.floats()[position]);  // it may come from tiles
        if (label < 0) {
            continue;
        }
        for (std::int64_t c = 0; c < classes; ++c) {
            shifted[c] = logits.floats()[c * positions + position];
        }
        const float largest = std::ranges::max(shifted);
        double sum = 0;
        for (std::int64_t c = 0; c < classes; ++c) {
            shifted[c] -= largest;
            sum += odds[c] = std::exp(shifted[c]);
        }
        const double log_sum = std::log(sum);
        weight_ += op.weight(label);
        total_ += (1.0 - op.smoothing) * op.weight(label) * (log_sum - shifted.at(label));
        for (std::int64_t c = 0; spread > 0 && c < classes; ++c) {
            total_ += spread * op.weight(c) * (log_sum - shifted[c]);
        }
        if (criterion_.adds_dice) {
            for (std::int64_t c = 0; c < classes; ++c) {
                dice_[classes + c] += odds[c] / sum;
            }
            dice_[label] += 2 * odds[label] / sum;
            dice_[classes + label] += 1;
        }
    }
}

void LossAccumulator::add_distances(const Tensor& output, const Tensor& target) {
    const auto& [distance, units] = criterion_.distance;
    const std::size_t size = output.floats().size();
    for (std::size_t place = 0; place < size; ++place) {
        if (const float wanted = target.floats()[place]; ops::is_scored(distance, wanted)) {
            total_ += (units.empty() ? 1 : units[place * units.size() / size]) *
                      ops::distance_of<double>(distance, output.floats()[place], wanted);
            weight_ += 1;
        }
    }
}

}  // namespace tidemark
