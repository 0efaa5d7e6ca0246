#include "engine/runtime/training_run.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "engine/compiler/freeze.h"
#include "engine/runtime/run_folder.h"
#include "engine/support/random.h"

namespace tidemark {
namespace {

using Clock = std::chrono::steady_clock;
using Places = std::span<const std::int64_t>;

std::vector<std::int64_t> first_numbers(std::int64_t count) {
    std::vector<std::int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

void absorb(Metrics& total, const Metrics& batch) {
    total.samples += batch.samples;
    const double share = static_cast<double>(batch.samples) / static_cast<double>(total.samples);
    total.loss = std::lerp(total.loss, batch.loss, share);
    if (batch.accuracy) {
        total.accuracy = std::lerp(total.accuracy.value_or(0), *batch.accuracy, share);
    }
}

class TrainingRun {
public:
    TrainingRun(const TrainingJob& job, const Backend& backend, RunObserver& observer)
        : data_(*job.data), observer_(observer), trainer_(job.recipe, &data_.facts(), backend) {
        const std::int64_t samples = data_.facts().training_samples;
        const std::int64_t rest = samples % full_batch();
        const bool drops_rest = rest > 0 && trainer_.trainable(rest) < rest;
        steps_per_epoch_ =
            samples / full_batch() + (rest > 0 && trainer_.trainable(rest) > 0 ? 1 : 0);
        const std::int64_t scheduled = steps_per_epoch_ * trainer_.settings().epochs;
        last_step_ = std::min(scheduled, job.step_limit.value_or(scheduled));
        if (!job.folder.empty()) {
            folder_.emplace(job.folder, freeze(job.recipe.model, &data_.facts()), job.source);
        }
        save();
        observer_.started({backend.description(), trainer_.settings().epochs, last_step_,
                           trainer_.planned_peak_bytes(), job.folder});
        for (const std::string& notice : trainer_.notices()) {
            observer_.notice(notice);
        }
        if (drops_rest) {
            observer_.notice(
                "In each epoch one sample would reach a batch norm alone, so it is left out.");
        }
    }

    RunSummary run() {
        for (std::int64_t epoch = 1; last_.step < last_step_ && !stopped_; ++epoch) {
            train_epoch(epoch);
            save();
        }
        RunSummary summary = trainer_.summary();
        summary.last.validation = last_.validation;
        summary.last.elapsed_seconds = last_.elapsed_seconds;
        summary.stopped = stopped_;
        return summary;
    }

private:
    std::int64_t full_batch() const { return trainer_.plan().batch; }

    void train_epoch(std::int64_t epoch) {
        std::vector<std::int64_t> order = first_numbers(data_.facts().training_samples);
        if (trainer_.settings().shuffle) {
            Random(trainer_.settings().seed, fmt::format("epoch {}", epoch))
                .shuffle(std::span(order));
        }
        const std::int64_t end = std::min(last_step_, epoch * steps_per_epoch_);
        for (Places rest = order; last_.step < end && proceed();) {
            last_ = trainer_.train(take_batch(Split::training, rest), epoch, observer_.watch());
            if (last_.step == end) {
                last_.validation = validate();
            }
            last_.elapsed_seconds = std::chrono::duration<double>(Clock::now() - start_).count();
            if (folder_) {
                folder_->log(last_);
            }
            observer_.stepped(last_);
        }
    }

    /// Empty if there is nothing to validate on, or the run is stopped meanwhile.
    std::optional<Metrics> validate() {
        const std::vector<std::int64_t> order = first_numbers(data_.facts().validation_samples);
        Metrics total;
        for (Places rest = order; !rest.empty() && proceed();) {
            absorb(total, trainer_.evaluate(take_batch(Split::validation, rest)));
        }
        return order.empty() || stopped_ ? std::nullopt : std::optional(total);
    }

    /// From the front of `rest`, which it shortens. Validation goes a micro-batch at a time.
    Batch take_batch(Split split, Places& rest) const {
        const std::int64_t most =
            split == Split::training ? full_batch() : trainer_.plan().steps.front().batch;
        const Places taken = rest.first(std::min(most, std::ssize(rest)));
        rest = rest.subspan(taken.size());
        return {std::ssize(taken),
                [this, split, taken](std::int64_t first, Tensor& input, Tensor& target) {
                    data_.fill(split, taken.subspan(first, input.shape().front()), input, target);
                }};
    }

    bool proceed() {
        const Clock::time_point asked = Clock::now();
        stopped_ = stopped_ || !observer_.proceed();
        start_ += Clock::now() - asked;  // a pause does not count
        return !stopped_;
    }

    void save() {
        if (folder_) {
            folder_->flush_metrics();
            trainer_.save_weights(RunFolder::weights_in(folder_->path()));
        }
    }

    const Dataset& data_;
    RunObserver& observer_;
    Trainer trainer_;

    std::optional<RunFolder> folder_;
    std::int64_t steps_per_epoch_ = 0;
    std::int64_t last_step_ = 0;
    StepReport last_;
    bool stopped_ = false;
    Clock::time_point start_ = Clock::now();
};

}  // namespace

RunSummary run_training(const TrainingJob& job, const Backend& backend, RunObserver& observer) {
    return TrainingRun(job, backend, observer).run();
}

}  // namespace tidemark
