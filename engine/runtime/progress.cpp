#include "engine/runtime/progress.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/support/text.h"

namespace tidemark {

void Progress::note(const StepReport& report) {
    last_ = report;
    samples_ += report.samples;
}

double Progress::fraction() const {
    return last_.step == 0 ? 0
                           : static_cast<double>(last_.step) / static_cast<double>(start_.steps);
}

std::string Progress::text() const {
    if (last_.step == 0) {
        return "starting";
    }
    const double seconds = last_.elapsed_seconds - start_.seconds_before;
    const auto steps =
        static_cast<double>(std::max<std::int64_t>(last_.step - start_.steps_before, 1));
    return fmt::format(
        "epoch {}/{}  step {}  loss {:#.3g}  {} samples/s  {} left", last_.epoch, start_.epochs,
        format_count(last_.step), last_.loss,
        format_count(std::llround(static_cast<double>(samples_) / seconds)),
        format_duration(seconds / steps * static_cast<double>(start_.steps - last_.step)));
}

std::string to_string(const Metrics& validation) {
    std::string text = fmt::format("validation loss {:#.4g}", validation.loss);
    if (validation.accuracy) {
        text += fmt::format(", accuracy {:.2f}%", 100 * *validation.accuracy);
    }
    if (validation.dice) {
        text += fmt::format(", Dice {:.3f}", *validation.dice);
    }
    if (validation.mae) {
        text += fmt::format(", MAE {:#.4g}", *validation.mae);
    }
    return text;
}

}  // namespace tidemark
