#pragma once

#include <QComboBox>
#include <QWheelEvent>

namespace tidemark::ui {

/// One that the wheel changes only while it has the focus, so that scrolling past it does no harm.
class ComboBox : public QComboBox {
public:
    ComboBox() { setFocusPolicy(Qt::StrongFocus); }

protected:
    void wheelEvent(QWheelEvent* event) override {
        if (hasFocus()) {
            QComboBox::wheelEvent(event);
        } else {
            event->ignore();
        }
    }
};

}  // namespace tidemark::ui
