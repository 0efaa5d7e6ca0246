#include "engine/train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tidemark {

namespace {

/// Half a cosine wave from `from` to `to`, over that many steps.
double glide(double from, double to, double done, double steps) {
    return steps <= 0
               ? to
               : std::lerp(to, from,
                           (1 + std::cos(std::numbers::pi * std::min(done / steps, 1.0))) / 2);
}

double one_cycle_factor(double done, double rising, double total) {
    constexpr double first = 1.0 / 25;
    const double top = std::max(rising - 1, 0.0);
    return done <= top ? glide(first, 1, done, top)
                       : glide(1, first / 10'000, done - top, total - 1 - top);
}

double rate_factor(const TrainingSettings& settings, double done, double epoch) {
    const double total = epoch * static_cast<double>(settings.epochs);
    if (settings.schedule == Schedule::one_cycle) {
        return one_cycle_factor(
            done, settings.warmup_epochs ? *settings.warmup_epochs * epoch : 0.3 * total, total);
    }
    const double rising = std::round(settings.warmup_epochs.value_or(0) * epoch);
    if (done < rising) {
        return (done + 1) / rising;
    }
    if (settings.schedule == Schedule::step) {
        const auto epochs =
            static_cast<double>(settings.step_epochs.value_or((settings.epochs + 2) / 3));
        return std::pow(settings.step_factor, std::floor(done / (epochs * epoch)));
    }
    return settings.schedule == Schedule::cosine ? glide(1, 0, done - rising, total - rising) : 1;
}

}  // namespace

double scheduled_rate(const TrainingSettings& settings, std::int64_t step,
                      std::int64_t steps_per_epoch) {
    return settings.learning_rate * rate_factor(settings, static_cast<double>(step - 1),
                                                static_cast<double>(steps_per_epoch));
}

}  // namespace tidemark
