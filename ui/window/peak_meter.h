#pragma once

class QWidget;

namespace tidemark::ui {

class Analyzer;
class Document;

/// The toolbar's figure for the predicted peak, with a field for the budget and a bar against it.
QWidget* make_peak_meter(Document& document, const Analyzer& analyzer);

}  // namespace tidemark::ui
