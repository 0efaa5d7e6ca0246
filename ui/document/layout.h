#pragma once

#include <QRectF>

#include "engine/model/edits.h"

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

/// Snaps to a fine grid, so that chains line up and files hold round numbers.
Position snapped(QPointF point);
QRectF bounds_of(const Graph& graph);
void shift(Node& node, QPointF by);

/// Lays a list out in rows by depth. A skip connection runs straight down, and what it skips steps
/// aside, so a U-Net is a U on its side. At the top of a model, a long chain wraps into columns.
void lay_out(Graph& graph);

/// Gives a position to each node that has none, in nested lists too: after its source or, where
/// very many have none, to the right of the others.
void place_unplaced(Graph& graph);

/// Puts a node below its first source, or beside that source's other readers, and makes room.
void place_after_source(Graph& graph, const std::string& id);

/// Moves down whatever is in the way of these nodes, and whatever reads them from too close.
void make_room(Graph& graph, const IdSet& fixed);

}  // namespace tidemark::ui
