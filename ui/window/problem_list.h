#pragma once

#include <QListWidget>

namespace tidemark::ui {

class Analyzer;
class Document;

/// What is wrong with the model and its data. Choosing an entry goes to its block.
class ProblemList : public QListWidget {
    Q_OBJECT

public:
    ProblemList(Document& document, const Analyzer& analyzer);

    /// Lists why the last run failed, until this is called with nothing.
    void set_run_failure(const QString& reason);

signals:
    void counted(int problems);

private:
    void refresh();

    const Analyzer& analyzer_;
    QString run_failure_;
};

}  // namespace tidemark::ui
