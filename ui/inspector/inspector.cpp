#include "ui/inspector/inspector.h"

#include <QScrollArea>

#include "ui/document/document.h"
#include "ui/inspector/block_page.h"
#include "ui/inspector/output_view.h"
#include "ui/inspector/property_form.h"
#include "ui/inspector/settings_pages.h"

namespace tidemark::ui {
namespace {

constexpr int block_page = 0;

}  // namespace

Inspector::Inspector(Document& document, Analyzer& analyzer, const RunController& runs) {
    setAccessibleName(tr("Inspector"));
    add_page(tr("Block"), new BlockPage(document, analyzer, new OutputView(document, runs)));
    add_page(tr("Training"), make_training_page(document));
    connect(&document, &Document::selection_changed, this, [this, &document] {
        if (!document.selection().empty()) {
            setCurrentIndex(block_page);
        }
    });
}

void Inspector::focus_properties() {
    setCurrentIndex(block_page);
    for (QWidget* editor : currentWidget()->findChildren<QWidget*>()) {
        if (qobject_cast<PropertyForm*>(editor->parentWidget()) != nullptr && editor->isVisible() &&
            editor->focusPolicy() != Qt::NoFocus) {
            editor->setFocus(Qt::TabFocusReason);
            return;
        }
    }
}

void Inspector::add_page(const QString& title, QWidget* page) {
    addTab(scrolled(title, page), title);
}

QWidget* scrolled(const QString& title, QWidget* page) {
    auto* area = new QScrollArea;
    area->setAccessibleName(title);
    area->setWidget(page);
    area->setWidgetResizable(true);
    area->setFrameShape(QFrame::NoFrame);
    return area;
}

}  // namespace tidemark::ui
