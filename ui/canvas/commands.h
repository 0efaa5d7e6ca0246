#pragma once

#include <optional>
#include <string>

#include "engine/blocks/presets.h"
#include "ui/canvas/graph_scene.h"

// What the canvas's gestures do to the document. Each is one undo step.

namespace tidemark::ui::commands {

void add_block(Document& document, const Preset& preset, QPointF position);

/// Adds a block below the selected one and wires it in; with none selected, at `fallback`.
void append_block(Document& document, const GraphScene& scene, const Preset& preset,
                  QPointF fallback);

/// Takes out the wire `lifted`, if any, and wires `source` into `reader`, if both are given.
void rewire(Document& document, const std::optional<Wire>& lifted, const std::string& source,
            const std::string& reader);

/// Records where the items now are.
void commit_positions(Document& document, const GraphScene& scene);

void delete_selected(Document& document, const GraphScene& scene);

}  // namespace tidemark::ui::commands
