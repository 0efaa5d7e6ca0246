#include "ui/window/problem_list.h"

#include <QGuiApplication>

#include "ui/document/analyzer.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

ProblemList::ProblemList(Document& document, const Analyzer& analyzer) : analyzer_(analyzer) {
    setObjectName("problems");
    setAccessibleName(tr("Problems"));
    setWordWrap(true);
    connect(&analyzer_, &Analyzer::updated, this, &ProblemList::refresh);
    const auto go_to = [&document](const QListWidgetItem* item) {
        document.reveal(item->data(Qt::UserRole).toString().toStdString());
    };
    connect(this, &QListWidget::itemClicked, this, go_to);
    connect(this, &QListWidget::itemActivated, this, go_to);
}

void ProblemList::set_run_failure(const QString& reason) {
    run_failure_ = reason;
    refresh();
}

void ProblemList::refresh() {
    const Theme& theme = Theme::of(QGuiApplication::palette());
    Diagnostics problems = analyzer_.problems();
    if (!run_failure_.isEmpty()) {
        problems.push_back(
            {Severity::error, "", tr("The last run failed: %1").arg(run_failure_).toStdString()});
    }
    clear();
    for (const Diagnostic& problem : problems) {
        const QIcon mark =
            swatch(problem.severity == Severity::error ? theme.error : theme.warning);
        auto* item = new QListWidgetItem(mark, qt(to_string(problem)), this);
        item->setData(Qt::UserRole, qt(problem.block));
    }
    if (problems.empty()) {
        auto* item = new QListWidgetItem(tr("No problems."), this);
        item->setFlags(Qt::ItemIsEnabled);
    }
    Q_EMIT counted(static_cast<int>(problems.size()));
}

}  // namespace tidemark::ui
