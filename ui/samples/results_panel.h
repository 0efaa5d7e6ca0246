#pragma once

#include <QWidget>

#include "ui/document/job.h"
#include "ui/samples/findings.h"

class QComboBox;
class QLabel;

namespace tidemark::ui {

class ConfusionView;
class TileView;

/// How a run does on samples that it was not trained on, and what it makes of a file that is
/// dropped here.
class ResultsPanel : public QWidget {
    Q_OBJECT

public:
    explicit ResultsPanel(DeviceChoice device);

    /// It is evaluated once the panel is on show. An empty path is no run.
    void set_run(const std::filesystem::path& run);
    void set_device(DeviceChoice device);

protected:
    void showEvent(QShowEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void start_over();
    void evaluate_if_due();
    void show_findings(const Findings& findings);
    void predict_on(const QString& file);

    TrainedModel trained_;
    bool is_due_ = true;
    QComboBox* weights_;
    QLabel* summary_;
    QLabel* mistakes_heading_;
    QLabel* hint_;
    ConfusionView* confusion_;
    BarList* dice_;
    TileView* mistakes_;
    TileView* dropped_;
    BarList* scores_;
    Job evaluating_;
    Job predicting_;
};

}  // namespace tidemark::ui
