#pragma once

#include <QWidget>
#include <string>

namespace tidemark::ui {

class Analyzer;
class Document;

/// Fills a widget's layout with a button for each fix of a block, in place of those that it had.
void show_fix_buttons(QWidget& holder, Document& document, const Analyzer& analyzer,
                      const std::string& path);

}  // namespace tidemark::ui
