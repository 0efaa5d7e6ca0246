#pragma once

#include <QWidget>

#include "engine/runs/progress.h"

class QLabel;
class QProgressBar;

namespace tidemark::ui {

class RunController;
class RunFollower;

/// The status bar's account of the current or last run.
class RunStatus : public QWidget {
    Q_OBJECT

public:
    RunStatus(const RunController& runs, const RunFollower& follower);

private:
    void show_state();
    void show_summary(const RunSummary& summary);

    const RunController& runs_;

    QLabel* text_;
    QProgressBar* bar_;
    Progress progress_;
    QString folder_;
    /// Whether it tells of the follower's run. A run of this window's own speaks for itself, even
    /// while the charts follow its folder.
    bool follows_ = false;
};

}  // namespace tidemark::ui
