#include "engine/runs/progress.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/metrics/report.h"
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

std::string to_string(const Metrics& metrics, std::string_view split) {
    std::string text = fmt::format("{} loss {:#.4g}", split, metrics.loss);
    if (metrics.accuracy) {
        text += fmt::format(", accuracy {:.2f}%", 100 * *metrics.accuracy);
    }
    if (metrics.dice) {
        text += fmt::format(", Dice {:.3f}", *metrics.dice);
    }
    if (metrics.mae) {
        text += fmt::format(", MAE {:#.4g}", *metrics.mae);
    }
    for (const auto& [name, value] : metrics.others) {
        text += fmt::format(", {} {}", title_of_metric(name), format_metric(name, value));
    }
    return text + ", of " + counted(metrics.samples, "sample");
}

std::string to_string(const Coverage& coverage) {
    std::vector<std::string> parts;
    if (coverage.trained_on > 0) {
        parts.push_back(format_count(coverage.trained_on) + " of them trained on");
    }
    if (!coverage.absent_classes.empty()) {
        parts.push_back("not scored, for want of samples: " +
                        joined_at_most(coverage.absent_classes, 10, ", "));
    }
    return parts.empty() ? "" : " (" + joined(parts, "; ") + ")";
}

}  // namespace tidemark
