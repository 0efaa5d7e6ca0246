#pragma once

#include <vector>

#include "ui/charts/chart.h"

namespace tidemark::ui {

/// One value of one sample.
struct Estimate {
    QString name;
    /// Its place among the sample's targets.
    int target = 0;
    double actual = 0;
    double predicted = 0;
};

/// Predicted values against the true ones, over the line where they would be equal.
class ScatterChart final : public Chart {
    Q_OBJECT

public:
    ScatterChart();

    void set_estimates(std::vector<Estimate> estimates);
    const std::vector<Estimate>& estimates() const { return estimates_; }

private:
    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;
    QByteArray csv() const override;

    std::vector<Estimate> estimates_;
};

}  // namespace tidemark::ui
