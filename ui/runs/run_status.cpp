#include "ui/runs/run_status.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>

#include "engine/support/text.h"
#include "ui/runs/run_controller.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

RunStatus::RunStatus(const RunController& runs)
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
    connect(&runs_, &RunController::started, this, [this](const RunStart& start) {
        progress_ = Progress(start);
        folder_ = path_text(start.folder);
    });
    connect(&runs_, &RunController::stepped, this, [this](const std::vector<StepReport>& reports) {
        for (const StepReport& report : reports) {
            progress_.note(report);
        }
        show_state();
    });
    show_state();
}

void RunStatus::show_state() {
    using enum RunController::State;
    const RunController::State state = runs_.state();
    if (state == idle) {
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
    bar_->setVisible(state != idle);
    bar_->setValue(static_cast<int>(progress_.fraction() * bar_->maximum()));
}

void RunStatus::show_summary(const RunSummary& summary) {
    QString text = (summary.stopped ? tr("Stopped after %1") : tr("Finished %1"))
                       .arg(qt(counted(summary.last.step, "step")));
    if (summary.last.validation) {
        text += ": " + qt(to_string(*summary.last.validation));
    }
    text_->setText(tr("%1. Saved in %2").arg(text, folder_));
    text_->setToolTip(tooltip(text_->text()));
}

}  // namespace tidemark::ui
