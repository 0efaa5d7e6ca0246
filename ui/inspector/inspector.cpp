#include "ui/inspector/inspector.h"

#include <QScrollArea>

#include "ui/document/document.h"
#include "ui/inspector/block_page.h"
#include "ui/inspector/settings_pages.h"

namespace tidemark::ui {
namespace {

constexpr int block_page = 0;
constexpr int data_page = 1;

}  // namespace

Inspector::Inspector(Document& document, Analyzer& analyzer) {
    add_page(tr("Block"), new BlockPage(document, analyzer));
    add_page(tr("Data"), make_data_page(document, analyzer));
    add_page(tr("Training"), make_training_page(document));
    connect(&document, &Document::selection_changed, this, [this, &document] {
        if (!document.selection().empty()) {
            setCurrentIndex(block_page);
        }
    });
}

void Inspector::show_data_page() {
    setCurrentIndex(data_page);
}

void Inspector::add_page(const QString& title, QWidget* page) {
    auto* area = new QScrollArea;
    area->setWidget(page);
    area->setWidgetResizable(true);
    area->setFrameShape(QFrame::NoFrame);
    addTab(area, title);
}

}  // namespace tidemark::ui
