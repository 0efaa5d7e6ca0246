#pragma once

#include <QTreeWidget>

#include "ui/samples/findings.h"

namespace tidemark::ui {

class PlotChart;

/// A report's figures, each with its interval and its baseline.
class FigureTable : public QTreeWidget {
    Q_OBJECT

public:
    FigureTable();

    void set_evaluation(const Evaluation& evaluation);
};

/// Dice and surface distances for each scan and class, the worst first.
class ScanTable : public QTreeWidget {
    Q_OBJECT

public:
    ScanTable();

    void set_findings(const Findings& findings);
};

/// The ROC and precision-recall curves, and the calibration.
class ReportCharts : public QWidget {
    Q_OBJECT

public:
    ReportCharts();

    void set_evaluation(const Evaluation& evaluation);

signals:
    /// A click on a curve, at that threshold.
    void picked(double threshold);
    void noticed(const QString& text);

private:
    PlotChart* roc_;
    PlotChart* precision_;
    PlotChart* calibration_;
    /// Those that are drawn.
    std::vector<ClassCurve> curves_;
};

}  // namespace tidemark::ui
