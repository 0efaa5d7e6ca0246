#pragma once

#include <string>

#include "app/cli/interruption.h"
#include "engine/runs/progress.h"

namespace tidemark {

/// Shows a run on standard error: a bar on a terminal, a line now and then in a log.
/// While it exists, Ctrl-C and SIGTERM stop the run in good order; a second one ends the process.
class ProgressBar : public RunObserver {
public:
    ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() override;

    void started(const RunStart& start) override;
    void stepped(const StepReport& report) override;
    void notice(const std::string& text) override;
    bool proceed() override;

private:
    void draw() const;
    void erase() const;

    bool on_terminal_;
    Progress progress_;
    double next_draw_seconds_ = 0;
    Interruption interruption_;
};

}  // namespace tidemark
