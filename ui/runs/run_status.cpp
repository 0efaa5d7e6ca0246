#include "ui/runs/run_status.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>

#include "engine/support/text.h"
#include "ui/runs/run_controller.h"
#include "ui/runs/run_follower.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

RunStatus::RunStatus(const RunController& runs, const RunFollower& follower)
    : runs_(runs), text_(make_label()), bar_(new QProgressBar) {
    text_->setWordWrap(false);
    text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    text_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    bar_->setRange(0, 1000);
    bar_->setTextVisible(false);
    bar_->setFixedWidth(220);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(6, 0, 6, 0);
    layout->addWidget(text_, 1);
    layout->addWidget(bar_);

    connect(&runs_, &RunController::state_changed, this, &RunStatus::show_state);
    connect(&runs_, &RunController::finished, this, &RunStatus::show_summary);
    const auto start = [this](const RunStart& run) {
        progress_ = Progress(run);
        folder_ = path_text(run.folder);
    };
    const auto step = [this](const std::vector<StepReport>& reports) {
        for (const StepReport& report : reports) {
            progress_.note(report);
        }
        show_state();
    };

    connect(&runs_, &RunController::started, this, start);
    connect(&runs_, &RunController::stepped, this, step);
    connect(&follower, &RunFollower::started, this, [this, start](const RunStart& run) {
        follows_ = runs_.state() == RunController::State::idle;
        if (follows_) {
            start(run);
        }
    });
    connect(&follower, &RunFollower::stepped, this,
            [this, step](const std::vector<StepReport>& reports) {
                if (follows_) {
                    step(reports);
                }
            });
    connect(&follower, &RunFollower::ended, this, [this] {
        if (std::exchange(follows_, false)) {
            show_state();
            text_->setText(tr("The charts show %1").arg(folder_));
        }
    });
    show_state();
}

void RunStatus::show_state() {
    using enum RunController::State;
    const RunController::State state = runs_.state();
    follows_ = follows_ && state == idle;
    if (follows_) {
        text_->setText(tr("Following   ") + qt(progress_.text()).replace("  ", "    "));
    } else if (state == idle) {
        progress_ = Progress();
        text_->setText(tr("Ready"));
    } else if (state == awaiting_data) {
        text_->setText(tr("Loading the data…"));
    } else if (state == stopping) {
        text_->setText(tr("Stopping…"));
    } else {
        text_->setText((state == paused ? tr("Paused   ") : QString()) +
                       qt(progress_.text()).replace("  ", "    "));
    }
    text_->setToolTip({});
    bar_->setVisible(state != idle || follows_);
    bar_->setValue(static_cast<int>(progress_.fraction() * bar_->maximum()));
}

void RunStatus::show_summary(const RunSummary& summary) {
    QString text = (summary.stopped ? tr("Stopped after %1") : tr("Finished %1"))
                       .arg(qt(counted(summary.last.step, "step")));
    if (summary.last.validation) {
        text +=
            ": " + qt(to_string(*summary.last.validation) + to_string(summary.validation_coverage));
    }
    if (summary.test) {
        text += "; " + qt(to_string(*summary.test, "test") + to_string(summary.test_coverage));
    }
    // A run that is stopped while it is being planned has no folder.
    text_->setText(summary.planned_peak_bytes == 0 ? text
                                                   : tr("%1. Saved in %2").arg(text, folder_));
    text_->setToolTip(tooltip(text_->text()));
}

}  // namespace tidemark::ui
