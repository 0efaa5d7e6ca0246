#pragma once

#include <QPainter>

#include "engine/model/graph.h"

namespace tidemark::ui {

struct Theme;

/// Maps an area of the scene into the middle of a room, keeping its proportions.
QTransform fitting(const QRectF& area, const QRectF& room);

/// Draws a list in small: a box in its kind's colour for each block, and a line for each wire.
/// Boxes with room for it get their id.
void draw_overview(QPainter& painter, const Graph& list, const QTransform& to_device,
                   const Theme& theme);

}  // namespace tidemark::ui
