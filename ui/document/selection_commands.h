#pragma once

#include <QPointF>
#include <QString>

#include "engine/analysis/quick_fixes.h"
#include "ui/document/document.h"

namespace tidemark::ui::commands {

// What the Edit menu does to the selected blocks. Each is one undo step, and one that cannot be
// done makes the document say why.

/// The selection as the text of a model file.
QString copy(const Document& document);
/// Takes a model file's text, or a JSON list of blocks. Their top left corner goes to `at`.
void paste(Document& document, const QString& text, QPointF at);
/// The copies read the same sources.
void duplicate(Document& document);
/// The readers take over each block's first source.
void remove(Document& document);
void rename(Document& document, const QString& id);
void edit_each(Document& document, const QString& description,
               const std::function<void(Node&)>& change);
/// If all are bypassed already, brings them back.
/// "channels 32; kernel 3": what the block states or, if that is nothing, its first default.
QString settings_text(const Node& node);
/// Gives the selected block the settings of such a text, and no others.
void set_settings(Document& document, const QString& text);

void toggle_bypass(Document& document);
/// These two leave blocks without weights as they are.
void toggle_frozen(Document& document);
void set_rate_factor(Document& document, const QString& factor);
void nudge(Document& document, QPointF by);
/// Wires each to the next one down.
void chain(Document& document);
void disconnect_inputs(Document& document);

// These need the shapes, so that a size of "in" keeps its worth.

void group(Document& document, const Lowering& lowering);
void ungroup(Document& document, const Lowering& lowering);
/// As the F of a new reversible block.
void wrap(Document& document, const Lowering& lowering);
/// Blocks that have no repeat count are grouped first.
void set_repeat(Document& document, const Lowering& lowering, const QString& count);

/// Opens a list of a block in the list `scope`. A G that still follows F gets a copy of its own.
void enter_list(Document& document, ListPath scope, const ListStep& step);
void apply(Document& document, const Fix& fix);

}  // namespace tidemark::ui::commands
