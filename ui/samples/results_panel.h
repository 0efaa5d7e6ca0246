#pragma once

#include <QWidget>

#include "ui/document/job.h"
#include "ui/samples/findings.h"

class QComboBox;
class QLabel;

namespace tidemark::ui {

class ClassTable;
class ConfusionView;
class PredictionPanel;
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
    /// In place of the findings.
    void show_message(const QString& text);

    TrainedModel trained_;
    bool is_due_ = true;
    QComboBox* weights_;
    QLabel* summary_;
    QLabel* mistakes_heading_;
    QLabel* message_;
    /// All that is known only after an evaluation.
    QWidget* findings_;
    QWidget* confusion_column_;
    QWidget* classes_column_;
    ConfusionView* confusion_;
    ClassTable* classes_;
    ScatterChart* scatter_;
    TileView* mistakes_;
    PredictionPanel* predictions_;
    Job evaluating_;
};

}  // namespace tidemark::ui
