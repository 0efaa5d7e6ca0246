#pragma once

#include <QWidget>
#include <memory>

#include "ui/document/job.h"

class QComboBox;
class QLabel;
class QPlainTextEdit;
class QPushButton;

namespace tidemark {
class Dataset;
}

namespace tidemark::ui {

class Analyzer;
class BarList;
class Document;
class TileView;

/// What was found in the data, some of its samples, and the balance of its classes.
class DataPanel : public QWidget {
    Q_OBJECT

public:
    DataPanel(Document& document, Analyzer& analyzer);

signals:
    void failed(const QString& reason);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void follow_data();
    void show_notes();
    void show_balance();
    void turn_to(std::int64_t page);

    Analyzer& analyzer_;
    std::shared_ptr<const Dataset> data_;
    std::int64_t page_ = 0;
    QPlainTextEdit* notes_;
    QPushButton* skip_;
    QComboBox* split_;
    QLabel* heading_;
    TileView* samples_;
    BarList* balance_;
    Job drawing_;
};

}  // namespace tidemark::ui
