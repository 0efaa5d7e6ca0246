#pragma once

#include <QDialog>

#include "engine/backends/devices/devices.h"
#include "engine/runs/rate_finder.h"
#include "ui/document/job.h"

class QPushButton;

namespace tidemark::ui {

class Document;
class PlotChart;

/// Runs the learning-rate finder on the document, plots it, and sets the rate that the user takes.
class RateDialog : public QDialog {
    Q_OBJECT

public:
    RateDialog(Document& document, const DeviceChoice& device, QWidget* parent);

private:
    void show_curve();
    void choose(double rate);

    PlotChart* chart_;
    QPushButton* use_;
    RateCurve curve_;
    std::optional<double> rate_;
    Job finding_;
};

}  // namespace tidemark::ui
