#pragma once

#include <QRectF>

#include "engine/model/graph.h"

// Where blocks lie. A node's position is the middle of its top edge, so a chain shares one x.

namespace tidemark::ui {

constexpr QSizeF card_size{204, 64};
/// For blocks without weights.
constexpr QSizeF pill_size{176, 30};
/// Between a block and the next below it: room for a wire and its label.
constexpr double row_gap = 40;

QSizeF size_of(const Node& node);
QRectF rect_at(QPointF position, QSizeF size);
QRectF rect_of(const Node& node);

/// Lays a list out in rows by depth. At the top of a model, a long chain wraps into columns.
void lay_out(Graph& graph);

/// Gives a position to each node that has none, in nested lists too.
void place_unplaced(Graph& graph);

/// Puts a node right below another, and moves down whatever was in the way.
void place_below(Graph& graph, const std::string& id, const QRectF& above);

}  // namespace tidemark::ui
