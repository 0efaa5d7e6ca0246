#pragma once

#include <QIcon>
#include <QString>

namespace tidemark::ui {

/// resources/icons/NAME.svg, drawn in whatever colour the text has at the time.
QIcon icon(const QString& name);

/// A small rounded square of one colour.
QIcon swatch(const QColor& color);

}  // namespace tidemark::ui
