#pragma once

#include <functional>

class QWidget;

namespace tidemark::ui {

class Analyzer;
class Document;

/// The toolbar's figure for the predicted peak, with a field for the limit and a bar against it.
QWidget* make_peak_meter(Document& document, const Analyzer& analyzer,
                         const std::function<void()>& show_remedies);

}  // namespace tidemark::ui
