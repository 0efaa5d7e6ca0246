#pragma once

#include <QTabWidget>

namespace tidemark::ui {

class Analyzer;
class Document;
class RunController;

/// The Block and Training pages.
class Inspector : public QTabWidget {
    Q_OBJECT

public:
    Inspector(Document& document, Analyzer& analyzer, const RunController& runs);

    /// Gives the keyboard to the first property of the selected blocks.
    void focus_properties();

private:
    void add_page(const QString& title, QWidget* page);
};

/// A page of settings, which may be taller than its room.
QWidget* scrolled(const QString& title, QWidget* page);

}  // namespace tidemark::ui
