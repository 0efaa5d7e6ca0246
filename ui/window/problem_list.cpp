#include "ui/window/problem_list.h"

#include <QGuiApplication>
#include <QHBoxLayout>

#include "ui/document/analyzer.h"
#include "ui/inspector/fix_buttons.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

ProblemList::ProblemList(Document& document, const Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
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

void ProblemList::refresh() {
    const Theme& theme = Theme::of(QGuiApplication::palette());
    const Diagnostics& problems = analyzer_.problems();
    const int row = currentRow();
    clear();
    for (const Diagnostic& problem : problems) {
        const QIcon mark =
            swatch(problem.severity == Severity::error ? theme.error : theme.warning);
        auto* item = new QListWidgetItem(mark, qt(to_string(problem)), this);
        item->setData(Qt::UserRole, qt(problem.block));
        if (!analyzer_.fixes_in(problem.block).empty()) {
            add_fixes(problem.block);
        }
    }
    if (problems.empty()) {
        auto* item = new QListWidgetItem(tr("No problems."), this);
        item->setFlags(Qt::ItemIsEnabled);
    }
    setCurrentRow(row);
    Q_EMIT counted(static_cast<int>(problems.size()));
}

void ProblemList::add_fixes(const std::string& path) {
    auto* buttons = new QWidget;
    auto* layout = new QHBoxLayout(buttons);
    layout->setContentsMargins(24, 0, 0, 0);
    show_fix_buttons(*buttons, document_, analyzer_, path);
    layout->addStretch();
    auto* item = new QListWidgetItem(this);
    item->setFlags(Qt::ItemIsEnabled);
    item->setSizeHint({0, fontMetrics().height() + 12});
    setItemWidget(item, buttons);
}

}  // namespace tidemark::ui
