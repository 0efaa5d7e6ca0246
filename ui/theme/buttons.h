#pragma once

#include <QPushButton>

#include "ui/theme/text.h"

namespace tidemark::ui {

/// Named by its text. `act` is called for as long as `owner` lives.
template <class Act>
QPushButton* make_button(const QString& text, const QString& help, const QObject* owner,
                         const Act& act) {
    auto* button = new QPushButton(text);
    button->setObjectName(text);
    button->setToolTip(tooltip(help));
    QObject::connect(button, &QPushButton::clicked, owner, act);
    return button;
}

}  // namespace tidemark::ui
