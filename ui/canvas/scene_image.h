#pragma once

#include <QGraphicsScene>

namespace tidemark::ui {

/// Saves all of a scene as PNG or SVG, by the file's suffix. Throws if it cannot be written.
void save_image(QGraphicsScene& scene, const QString& file);

}  // namespace tidemark::ui
