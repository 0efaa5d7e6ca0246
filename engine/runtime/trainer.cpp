#include "engine/runtime/trainer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>

#include "engine/compiler/compile.h"
#include "engine/runtime/divergence.h"
#include "engine/runtime/reconstruction.h"
#include "engine/runtime/residents.h"
#include "engine/runtime/schedule.h"
#include "engine/runtime/watch.h"
#include "engine/selftest/first_use.h"
#include "engine/support/error.h"
#include "engine/support/system_memory.h"

namespace tidemark {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// The median is of this many steps at most, so that a long run's memory stays flat.
constexpr std::size_t timed_steps = 10'000;

Session open_session(const Recipe& recipe, const DataFacts* data, const Backend& backend) {
    Plan plan = compile_recipe(recipe, data, backend);
    vouch_for(backend);
    if (recipe.workspace) {
        recipe.workspace->move_to(backend);
    }
    if (const auto budget = memory_budget(recipe.model);
        budget && recipe.workspace &&
        plan.peak_bytes + recipe.workspace->prepare_for(plan.caches) > *budget) {
        recipe.workspace->clear_cache();
    }
    return within(recipe.origin,
                  [&] { return Session(std::move(plan), backend, recipe.workspace); });
}

/// Ends a step before its updates spoil the weights that would show the cause.
struct LossIsNotFinite {};

}  // namespace

Trainer::Trainer(const Recipe& recipe, const DataFacts* data, const Backend& backend)
    : settings_(recipe.model),

      session_(open_session(recipe, data, backend)),
      loss_(TensorType{{1}}) {
    for (const StepPlan& step : plan().steps) {
        feeders_.emplace_back(step);
    }
    if (data != nullptr) {
        const std::int64_t rest = data->training_samples % plan().batch;
        steps_per_epoch_ =
            data->training_samples / plan().batch + (rest > 0 && trainable(rest) > 0 ? 1 : 0);
    }
    seed_residents(session_, settings_.seed);
    if (!recipe.weights.empty()) {
        load(recipe);
    }
    summary_.planned_peak_bytes = session_.expected_peak_bytes();
    summary_.last.measured_peak_bytes = session_.allocator().peak_bytes();
    if (const Bytes surplus = planned_peak_bytes() - plan().peak_bytes; surplus > 0) {
        notices_.push_back(
            fmt::format("The cache holds {} more than this run needs.", format_bytes(surplus)));
    }
}

std::int64_t Trainer::trainable(std::int64_t samples) const {
    std::int64_t count = 0;
    for (const std::int64_t part : parts_of(samples)) {
        count += plan().find_step(Mode::training, part) == nullptr ? 0 : part;
    }
    return count;
}

StepReport Trainer::train(const Batch& batch, std::int64_t epoch, const Watch& watch) {
    const Clock::time_point start = Clock::now();
    StepReport report{.step = summary_.last.step + 1, .epoch = epoch};
    report.learning_rate = steps_per_epoch_ == 0
                               ? settings_.learning_rate
                               : scheduled_rate(settings_, report.step, steps_per_epoch_);
    // The first step also pays for touching its memory.
    if (watch != watch_) {
        watch_ = watch;
        next_profile_ = start;
    }
    // Looking into a step makes an accelerator wait, so there it is done only when asked for.
    const bool profiles = report.step > 1 && start >= next_profile_ &&
                          (session_.accelerator() == nullptr || watch != Watch{});
    for (const std::int64_t part : parts_of(batch.samples)) {
        if (const StepPlan* step = plan().find_step(Mode::training, part)) {
            run_counted(*step, batch, report, profiles);
            report.samples += part;
            report.loss =
                std::lerp(report.loss, double{loss_.floats().front()},
                          static_cast<double>(part) / static_cast<double>(report.samples));
            for (const auto& [block, error] : measure_reconstruction(session_, *step)) {
                report.reconstruction_errors[block] =
                    std::max(report.reconstruction_errors[block], error);
            }
        }
    }
    if (const StepPlan* update = plan().find_step(Mode::update, 0)) {
        run_counted(*update, batch, report, profiles);
    }
    report.milliseconds = Milliseconds(Clock::now() - start).count();
    next_profile_ = profiles ? start + std::chrono::seconds(1) : next_profile_;

    measure_memory(report);
    watch_reconstruction(report);
    record(report);
    return report;
}

void Trainer::save_weights(const std::filesystem::path& file, const std::string& remark) const {
    save(file, weight_types(plan()), remark);
}

void Trainer::save_checkpoint(const std::filesystem::path& file, const std::string& remark) const {
    save(file, resident_types(plan()), remark);
}

void Trainer::restore(WeightFile& checkpoint, const StepReport& last, double epoch_loss,
                      std::int64_t epoch_samples) {
    load_residents(session_, checkpoint);
    summary_.last = last;
    summary_.epoch_loss = epoch_loss;
    epoch_samples_ = epoch_samples;
    first_step_ = last.step + 1;
}

void Trainer::save(const std::filesystem::path& file, const WeightTypes& types,
                   const std::string& remark) const {
    const auto read = [&](const std::string& name, std::int64_t row, Tensor& rows) {
        session_.read_resident(name, rows, row);
        if (!is_finite(rows)) {
            check_weights_are_finite(session_, summary_.last.step);
        }
    };
    save_safetensors(file, types, read, remark);
}

RunSummary Trainer::summary() const {
    RunSummary summary = summary_;
    if (std::vector times(recent_milliseconds_.begin(), recent_milliseconds_.end());
        !times.empty()) {
        std::ranges::sort(times);
        summary.median_milliseconds = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
    }
    return summary;
}

void Trainer::load(const Recipe& recipe) {
    WeightFile file(recipe.weights);
    if (!recipe.keeps_what_fits) {
        check_weights(file, plan());
    }
    const std::int64_t kept = load_weights(session_, file);
    if (const std::int64_t all = std::ssize(weight_types(plan())); recipe.keeps_what_fits) {
        notices_.push_back(
            kept == all
                ? "Training goes on from the trained weights."
                : fmt::format("{} of {} trained weights still fit; the rest start from the seed.",
                              kept, all));
    }
}

std::vector<std::int64_t> Trainer::parts_of(std::int64_t samples) const {
    return micro_batches(samples, plan().steps.front().batch);
}

void Trainer::feed(const StepPlan& step, const Batch& batch, const StepReport& report) {
    feeders_[&step - plan().steps.data()].feed(session_, batch, report.samples, settings_,
                                               report.step, report.learning_rate);
}

void Trainer::run_counted(const StepPlan& step, const Batch& batch, StepReport& report,
                          bool profiles) {
    feed(step, batch, report);
    std::optional<Watcher> watcher;
    if (profiles) {
        watcher.emplace(session_, step, watch_, report).start();
    }
    const auto probe = [&](std::size_t place) {
        if (watcher) {
            watcher->after(place);
        }
        const std::vector<ValueId>& outputs = step.program.instructions[place].outputs;
        if (step.mode == Mode::training && !outputs.empty() && outputs.front() == step.ports.loss) {
            check_loss(step);
        }
    };
    StepUsage usage;
    try {
        const Accelerator* accelerator = session_.accelerator();
        if (accelerator == nullptr || watcher) {
            usage =
                session_.run(step, std::cref(probe),
                             watcher ? Tap(std::bind_front(&Watcher::within, &*watcher)) : Tap());
        } else if (step.mode == Mode::training) {
            // The device holds back its updates by itself, so the loss can wait for the step's end.
            usage = session_.run(step);
            check_loss(step);
        } else {
            usage = session_.run(step);
            accelerator->wait();
        }
    } catch (const LossIsNotFinite&) {
        feed(step, batch, report);
        trace_divergence(session_, step, report.step);
    }
    report.requested_bytes += usage.requested;
    report.occupied_bytes = std::max(report.occupied_bytes, usage.occupied);
    report.allocations += usage.allocations;
    report.cache_hits += usage.cache_hits;
    report.cache_rebuilds += usage.cache_rebuilds;
}

void Trainer::check_loss(const StepPlan& step) {
    session_.read(step, step.ports.loss, loss_);
    if (!is_finite(loss_)) {
        throw LossIsNotFinite{};
    }
}

void Trainer::measure_memory(StepReport& report) {
    report.measured_peak_bytes = session_.allocator().peak_bytes();
    report.process_bytes = resident_memory();
    report.driver_bytes = summary_.last.driver_bytes;
    // Asking the driver is slow beside a small step. The figure grows in the first two steps, which
    // load the libraries' code and make the recording.
    if (const Accelerator* accelerator = session_.accelerator();
        accelerator != nullptr &&
        (report.step <= first_step_ + 1 || Clock::now() >= next_driver_query_)) {
        report.driver_bytes = accelerator->used_bytes() - session_.allocator().held_bytes();
        next_driver_query_ = Clock::now() + std::chrono::seconds(1);
    }
}

void Trainer::watch_reconstruction(StepReport& report) {
    for (const auto& [block, error] : report.reconstruction_errors) {
        if (!std::isfinite(error)) {
            throw Divergence(report.step, reconstruction_warning(block, error));
        }
        double& worst = summary_.reconstruction_errors[block];
        if (error > reconstruction_bound && worst <= reconstruction_bound) {
            report.warnings.push_back(
                summary_.warnings.emplace_back(reconstruction_warning(block, error)));
        }
        worst = std::max(worst, error);
    }
}

void Trainer::record(const StepReport& report) {
    epoch_samples_ = report.samples + (report.epoch == summary_.last.epoch ? epoch_samples_ : 0);
    const double share = static_cast<double>(report.samples) / static_cast<double>(epoch_samples_);
    summary_.epoch_loss = std::lerp(summary_.epoch_loss, report.loss, share);
    if (report.step > first_step_) {
        summary_.allocations_per_step = std::max(summary_.allocations_per_step, report.allocations);
    }
    summary_.cache_hits += report.cache_hits;
    summary_.cache_rebuilds += report.cache_rebuilds;
    summary_.last = report;
    recent_milliseconds_.push_back(report.milliseconds);
    if (recent_milliseconds_.size() > timed_steps) {
        recent_milliseconds_.pop_front();
    }
}

}  // namespace tidemark
