#include "app/cli/progress_bar.h"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "engine/support/text.h"

namespace tidemark {
namespace {

int terminal_columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string bar(double fraction, int width) {
    std::string cells = "[";
    for (int cell = 0; cell < width; ++cell) {
        cells += cell + 1 <= fraction * width ? '#' : '-';
    }
    return fmt::format("{}] {:3}%", cells, static_cast<int>(100 * fraction));
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
    erase();
}

void ProgressBar::started(const RunStart& start) {
    progress_ = Progress(start);
    next_draw_seconds_ = 0;
    notice(fmt::format("{} on {}, in {}", counted(start.steps, "step"), start.device,
                       format_bytes(start.planned_peak_bytes)));
}

void ProgressBar::stepped(const StepReport& report) {
    progress_.note(report);
    if (report.elapsed_seconds >= next_draw_seconds_ || progress_.fraction() == 1) {
        next_draw_seconds_ = report.elapsed_seconds + (on_terminal_ ? 0.1 : 5.0);
        draw();
    }
    for (const Diagnostic& warning : report.warnings) {
        notice(
            fmt::format("warning at step {}: {}", format_count(report.step), to_string(warning)));
    }
    if (report.validation) {
        notice(fmt::format("epoch {}, step {}: {}", report.epoch, format_count(report.step),
                           to_string(*report.validation)));
    }
}

void ProgressBar::notice(const std::string& text) {
    erase();
    fmt::print(stderr, "{}\n", printable(text));
}

bool ProgressBar::proceed() {
    return !Interruption::has_come();
}

void ProgressBar::draw() const {
    const std::string text = progress_.text();
    if (!on_terminal_) {
        fmt::print(stderr, "{}  {}\n", bar(progress_.fraction(), 20), text);
        return;
    }
    // A line that wrapped could not be drawn over.
    const int columns = terminal_columns() - 1;
    const std::string line =
        bar(progress_.fraction(), std::clamp(columns - 72, 8, 30)) + "  " + text;
    fmt::print(stderr, "\r{}\x1b[K", line.substr(0, columns));
}

void ProgressBar::erase() const {
    if (on_terminal_) {
        std::fputs("\r\x1b[K", stderr);
    }
}

}  // namespace tidemark
