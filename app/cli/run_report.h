#pragma once

#include <functional>

#include "app/cli/options.h"
#include "app/cli/progress_bar.h"
#include "engine/runtime/reports.h"

namespace tidemark::commands {

/// Also keeps the latest profile of a full batch, if it is asked to.
class TracingBar final : public ProgressBar {
public:
    explicit TracingBar(bool traces) : traces_(traces) {}

    Watch watch() override { return {.times = traces_}; }
    void stepped(const StepReport& report) override {
        ProgressBar::stepped(report);
        if (report.profile && (report.profile->is_full || !profile_)) {
            profile_ = report.profile;
        }
    }
    const std::optional<StepProfile>& profile() const { return profile_; }

private:
    bool traces_;
    std::optional<StepProfile> profile_;
};

/// Runs `work` under a progress bar, and prints its summary once the bar is gone.
void run_and_report(const Options& options, const std::function<RunSummary(RunObserver&)>& work);

/// Throws an InputError, before any work is done, unless --trace can be written and replaces
/// nothing but an earlier trace.
void check_trace_file(const Options& options);

/// Does nothing without --trace.
void write_trace(const Options& options, const std::optional<StepProfile>& profile);

}  // namespace tidemark::commands
