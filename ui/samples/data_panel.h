#pragma once

#include <QWidget>
#include <memory>

#include "ui/document/job.h"

class QCheckBox;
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
class SampleTable;
class TileView;

/// What was found in the data, its samples as the network gets them, its splits and the balance of
/// its classes.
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
    void show_splits();
    void show_balance();
    void lay_out_parts();
    void turn_to(std::int64_t page);

    Analyzer& analyzer_;
    std::shared_ptr<const Dataset> data_;
    std::int64_t page_ = 0;
    QPlainTextEdit* notes_;
    QPushButton* skip_;
    QComboBox* split_;
    QCheckBox* augmented_;
    std::vector<QWidget*> arrows_;
    QLabel* heading_;
    SampleTable* rows_;
    BarList* splits_;
    QWidget* splits_column_;
    QWidget* balance_column_;
    TileView* samples_;
    BarList* balance_;
    Job drawing_;
};

}  // namespace tidemark::ui
