#pragma once

#include <optional>
#include <string>

#include "engine/blocks/presets.h"
#include "ui/canvas/graph_scene.h"

// What the canvas's gestures do to the document. Each is one undo step.

namespace tidemark::ui::commands {

/// Where a new block goes.
struct Placement {
    QPointF position;
    /// With both ends, the block goes into this wire. With one, it is wired to that end.
    Wire wire;
    /// Whether all that reads the wire's source reads the new block instead.
    bool takes_readers = false;
};

void add_block(Document& document, const Preset& preset, Placement placement);

/// Into the chain after the selected block, or after the last one of a nested list; else at
/// `fallback`.
Placement after_selection(const Document& document, QPointF fallback);

/// Puts a block that has no wires into a wire.
void insert_block(Document& document, const std::string& id, const Wire& wire);

/// Takes out the wire `lifted`, if any, and wires `source` into `reader`, if both are given.
void rewire(Document& document, const std::optional<Wire>& lifted, const std::string& source,
            const std::string& reader);

/// Records where the items now are.
void commit_positions(Document& document, const GraphScene& scene);

void delete_selected(Document& document, const GraphScene& scene);

}  // namespace tidemark::ui::commands
