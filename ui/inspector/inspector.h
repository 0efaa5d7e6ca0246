#pragma once

#include <QTabWidget>

namespace tidemark::ui {

class Analyzer;
class Document;

/// The Block, Data and Training pages.
class Inspector : public QTabWidget {
    Q_OBJECT

public:
    Inspector(Document& document, Analyzer& analyzer);

    void show_data_page();

private:
    void add_page(const QString& title, QWidget* page);
};

}  // namespace tidemark::ui
