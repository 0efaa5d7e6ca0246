#include "ui/canvas/inline_field.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <algorithm>

namespace tidemark::ui {

namespace {

class InlineField final : public QLineEdit {
public:
    InlineField(QWidget& parent, std::function<void(const QString&)> accept)
        : QLineEdit(&parent), accept_(std::move(accept)) {}

protected:
    void keyPressEvent(QKeyEvent* event) override {
        const bool accepts = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
        if (accepts || event->key() == Qt::Key_Escape) {
            parentWidget()->setFocus();
        } else {
            QLineEdit::keyPressEvent(event);
        }
        if (accepts) {
            accept_(text());
        }
        event->accept();
    }

    void focusOutEvent(QFocusEvent* event) override {
        QLineEdit::focusOutEvent(event);
        if (event->reason() != Qt::PopupFocusReason) {
            hide();
            deleteLater();
        }
    }

private:
    std::function<void(const QString&)> accept_;
};

}  // namespace

void ask_inline(QWidget& parent, QPoint centre, const QString& name, const QString& text,
                const std::function<void(const QString&)>& accept) {
    auto* field = new InlineField(parent, accept);
    field->setAccessibleName(name);
    field->setPlaceholderText(name);
    field->setText(text);
    const int width =
        std::min(std::max(field->fontMetrics().horizontalAdvance(text) + 40, 170), parent.width());
    field->resize(width, field->sizeHint().height());
    field->move(std::clamp(centre.x() - width / 2, 0, parent.width() - width),
                centre.y() - field->height() / 2);
    field->show();
    field->setFocus();
    field->selectAll();
}

}  // namespace tidemark::ui
