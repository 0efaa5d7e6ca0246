#pragma once

#include <QDialog>

#include "engine/runs/sweep/sweep.h"
#include "ui/document/job.h"

class QComboBox;
class QGridLayout;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;
class QTreeWidget;

namespace tidemark::ui {

class Document;
class QueueController;

/// Sets up a sweep of the document, shows each variant's peak as the user types, and queues them.
class SweepDialog : public QDialog {
    Q_OBJECT

public:
    SweepDialog(const Document& document, QueueController& queue, QWidget* parent);

private:
    struct AxisFields {
        QComboBox* key;
        QLineEdit* values;
    };

    void add_axis(const QString& key);
    void note_edit();
    void plan();
    void show_trials(const std::vector<Trial>& trials, const std::vector<std::string>& notices);

    const QueueController& queue_;
    SweepRequest request_;
    QStringList keys_;
    QGridLayout* grid_;
    std::vector<AxisFields> axes_;
    QSpinBox* trials_;
    QSpinBox* folds_;
    QSpinBox* halving_;
    QTreeWidget* variants_;
    QLabel* message_;
    QPushButton* accept_;
    std::vector<Trial> planned_;
    QTimer typing_;
    Job planning_;
};

}  // namespace tidemark::ui
