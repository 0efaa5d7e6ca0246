#pragma once

#include <QWidget>
#include <functional>

namespace tidemark::ui {

/// Lays a text field over part of a widget. Enter accepts its text; Esc or leaving it does not.
void ask_inline(QWidget& parent, QPoint centre, const QString& name, const QString& text,
                const std::function<void(const QString&)>& accept);

}  // namespace tidemark::ui
