#pragma once

#include <QListWidget>

#include "engine/model/diagnostic.h"

namespace tidemark::ui {

class Analyzer;
class Document;

/// What is wrong with the model, its data and its last run, with buttons for the fixes. Choosing an
/// entry goes to its block.
class ProblemList : public QListWidget {
    Q_OBJECT

public:
    ProblemList(Document& document, const Analyzer& analyzer);

signals:
    void counted(int problems);

private:
    void refresh();
    void add_fixes(const std::string& path);

    Document& document_;
    const Analyzer& analyzer_;
};

}  // namespace tidemark::ui
