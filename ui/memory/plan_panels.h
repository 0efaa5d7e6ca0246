#pragma once

#include <QWidget>

#include "ui/memory/adviser.h"

namespace tidemark::ui {

class BoxChart;
class Chart;
class TradeOffChart;

/// A panel that shows the document's forecast. It does no work while it is hidden.
class ForecastPanel : public QWidget {
    Q_OBJECT

signals:
    void failed(const QString& reason);

protected:
    explicit ForecastPanel(const Analyzer& analyzer);

    const Analyzer& analyzer() const { return analyzer_; }
    void fill_with(Chart* chart);
    void showEvent(QShowEvent* event) override;

private:
    virtual void show_forecast(const Forecast& forecast) = 0;

    void refresh();

    const Analyzer& analyzer_;
    Chart* chart_ = nullptr;
    std::shared_ptr<const MemoryTimeline> shown_;
};

/// The predicted memory of a step, small enough to stay under the canvas.
class PlanStrip final : public ForecastPanel {
    Q_OBJECT

public:
    explicit PlanStrip(const Analyzer& analyzer);

signals:
    void clicked();

private:
    void show_forecast(const Forecast& forecast) override;

    BoxChart* boxes_;
};

/// What budgets can buy. A click on a plan makes its peak the budget.
class TradeOffPanel final : public ForecastPanel {
    Q_OBJECT

public:
    TradeOffPanel(Document& document, const Analyzer& analyzer);

private:
    void show_forecast(const Forecast& forecast) override;

    Adviser adviser_;
    TradeOffChart* points_;
    TradeOff current_;
};

}  // namespace tidemark::ui
