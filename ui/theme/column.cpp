#include "ui/theme/column.h"

#include <QLabel>

namespace tidemark::ui {

QLayout* make_column(QWidget* heading, std::initializer_list<QWidget*> controls,
                     std::initializer_list<QWidget*> content) {
    // A long heading is cut rather than allowed to widen the window, and all are of one height.
    heading->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    heading->setFixedHeight(heading->fontMetrics().height() + 10);
    if (auto* label = qobject_cast<QLabel*>(heading)) {
        label->setWordWrap(false);
    }
    auto* top = new QHBoxLayout;
    top->addWidget(heading, 1);
    for (QWidget* control : controls) {
        top->addWidget(control);
    }
    auto* column = new QVBoxLayout;
    column->setSpacing(3);
    column->addLayout(top);
    for (QWidget* part : content) {
        column->addWidget(part);
    }
    return column;
}

}  // namespace tidemark::ui
