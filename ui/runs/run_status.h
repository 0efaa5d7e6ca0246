#pragma once

#include <QWidget>

#include "engine/runtime/progress.h"

class QLabel;
class QProgressBar;

namespace tidemark::ui {

class RunController;

/// The status bar's account of the current or last run.
class RunStatus : public QWidget {
    Q_OBJECT

public:
    explicit RunStatus(const RunController& runs);

private:
    void show_state();
    void show_summary(const RunSummary& summary);

    const RunController& runs_;
    QLabel* text_;
    QProgressBar* bar_;
    Progress progress_;
    QString folder_;
};

}  // namespace tidemark::ui
