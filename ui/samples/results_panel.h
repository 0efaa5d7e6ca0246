#pragma once

#include <QWidget>

#include "ui/document/job.h"
#include "ui/samples/findings.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QPushButton;
class QTabWidget;

namespace tidemark::ui {

class ClassTable;
class ConfusionView;
class FigureTable;
class GenerationPanel;
class PredictionPanel;
class ReportCharts;
class ScanTable;
class TileView;

/// How a run does on samples that it was not trained on, and what it makes of a file or a folder
/// that is dropped here.
class ResultsPanel : public QWidget {
    Q_OBJECT

public:
    explicit ResultsPanel(DeviceChoice device);

    /// It is evaluated once the panel is on show. An empty path is no run.
    void set_run(const std::filesystem::path& run);
    void set_device(DeviceChoice device);

signals:
    void noticed(const QString& text);

protected:
    void showEvent(QShowEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void start_over();
    void evaluate_if_due();
    void show_findings(const Findings& findings);
    void lay_out_parts();
    QWidget* make_threshold_controls();
    void set_threshold(double threshold);
    void ask_to_save();
    /// In place of the findings.
    void show_message(const QString& text);

    TrainedModel trained_;
    bool is_due_ = true;
    QComboBox* weights_;
    QLabel* summary_;
    QLabel* mistakes_heading_;
    QLabel* message_;
    /// All that is known only after an evaluation.
    QTabWidget* findings_;
    QDoubleSpinBox* threshold_;
    QWidget* threshold_controls_ = nullptr;
    QPushButton* best_threshold_ = nullptr;
    QPushButton* save_ = nullptr;
    FigureTable* figures_;
    ReportCharts* curves_;
    ScanTable* scans_;
    QWidget* upper_;
    QWidget* confusion_column_;
    QWidget* classes_column_;
    ConfusionView* confusion_;
    ClassTable* classes_;
    ScatterChart* scatter_;
    QWidget* mistakes_column_;
    TileView* mistakes_;
    GenerationPanel* generation_;
    PredictionPanel* predictions_;
    std::optional<double> threshold_of_best_f1_;
    Job evaluating_;
    Job saving_;
};

}  // namespace tidemark::ui
