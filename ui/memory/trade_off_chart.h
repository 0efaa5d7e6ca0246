#pragma once

#include "engine/analysis/trade_offs.h"
#include "ui/charts/chart.h"

namespace tidemark::ui {

/// Predicted step time against peak memory, with a point for each plan that a budget can choose.
class TradeOffChart final : public Chart {
    Q_OBJECT

public:
    TradeOffChart();

    void set_points(std::vector<TradeOff> points, std::optional<TradeOff> current);
    const std::vector<TradeOff>& points() const { return points_; }

signals:
    void chosen(tidemark::Bytes peak_bytes);

private:
    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;
    void click(QPointF point) override;
    QByteArray csv() const override;
    /// Null unless one is within a few pixels.
    const TradeOff* point_near(QPointF point) const;

    std::vector<TradeOff> points_;
};

}  // namespace tidemark::ui
