#pragma once

class QWidget;

namespace tidemark::ui {

class Analyzer;
class Document;

/// The toolbar's figure for the predicted peak, with a bar against the budget if there is one.
QWidget* make_peak_meter(const Document& document, const Analyzer& analyzer);

}  // namespace tidemark::ui
