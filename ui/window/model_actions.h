#pragma once

class QWidget;

namespace tidemark::ui {

class Analyzer;
class Document;

// What the Model menu does to all blocks at once, nested ones included. Each is one undo step.

/// These two first ask for the types.
void replace_blocks(Document& document, QWidget* parent);
void delete_blocks(Document& document, QWidget* parent);

/// Asks for a file of weights, which the model then starts from.
void choose_weights(Document& document, QWidget* parent);

void cache_all(Document& document);

/// Writes in what every lazy value has come to. The model must have no mistakes.
void freeze_lazy_values(Document& document, const Analyzer& analyzer);

}  // namespace tidemark::ui
