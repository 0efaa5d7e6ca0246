#pragma once

#include <qcustomplot.h>

namespace tidemark::ui {

/// Ticks for a logarithmic axis that may span less than a decade, as a loss often does.
/// QCustomPlot's own would give it one tick, or none.
class LogTicker final : public QCPAxisTicker {
public:
    LogTicker() { setTickCount(4); }

    void set_logarithmic(bool is_logarithmic) { is_logarithmic_ = is_logarithmic; }

private:
    QVector<double> createTickVector(double step, const QCPRange& range) override;

    bool is_logarithmic_ = false;
};

}  // namespace tidemark::ui
