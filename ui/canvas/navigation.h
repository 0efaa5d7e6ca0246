#pragma once

#include <QPoint>
#include <QWidget>

#include "engine/model/graph.h"
#include "ui/document/document.h"

namespace tidemark::ui {

/// The nearest block in a direction, with those in line preferred; null if there is none.
const Node* neighbour_of(const Graph& list, const Node& from, QPoint direction);

/// Pops up a search of all the model's blocks by path, label and type, and reveals the chosen one.
void find_block_by_name(Document& document, QWidget* parent);

}  // namespace tidemark::ui
