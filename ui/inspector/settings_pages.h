#pragma once

class QWidget;

namespace tidemark::ui {

class Analyzer;
class Document;

/// Where the data is, and what was found in it.
QWidget* make_data_page(Document& document, Analyzer& analyzer);

/// The training, memory and GPU settings.
QWidget* make_training_page(Document& document);

}  // namespace tidemark::ui
