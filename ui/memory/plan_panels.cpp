#include "ui/memory/plan_panels.h"

#include <QVBoxLayout>

#include "engine/support/text.h"
#include "ui/memory/step_boxes.h"
#include "ui/memory/trade_off_chart.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

ForecastPanel::ForecastPanel(const Analyzer& analyzer) : analyzer_(analyzer) {
    connect(&analyzer_, &Analyzer::updated, this, &ForecastPanel::refresh);
}

void ForecastPanel::fill_with(Chart* chart) {
    chart_ = chart;
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(chart);
    setFocusProxy(chart);
    connect(chart, &Chart::noticed, this, &ForecastPanel::failed);
    chart->show_placeholder(tr("Planning…"));
}

void ForecastPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    refresh();
}

void ForecastPanel::refresh() {
    if (!isVisible() || !analyzer_.is_settled()) {
        return;
    }
    const Forecast* forecast = analyzer_.forecast();
    if (forecast == nullptr || !forecast->timeline) {
        shown_.reset();
        chart_->show_placeholder(tr("It appears once the model has no mistakes."));
    } else if (std::exchange(shown_, forecast->timeline) != forecast->timeline) {
        show_forecast(*forecast);
    }
}

PlanStrip::PlanStrip(const Analyzer& analyzer)
    : ForecastPanel(analyzer), boxes_(new BoxChart(tr("Predicted memory"), tr("MiB"))) {
    fill_with(boxes_);
    connect(boxes_, &BoxChart::clicked, this, &PlanStrip::clicked);
}

void PlanStrip::show_forecast(const Forecast& forecast) {
    boxes_->set_boxes(timeline_boxes(*forecast.timeline));
    boxes_->set_times(TimeAxis::predicted(*forecast.timeline), {});
    boxes_->redraw(tr("through one step · peak %1 · %2")
                       .arg(qt(format_bytes(forecast.peak_bytes)),
                            qt(counted(analyzer().lowering().parameters, "parameter"))));
}

TradeOffPanel::TradeOffPanel(Document& document, const Analyzer& analyzer)
    : ForecastPanel(analyzer), points_(new TradeOffChart) {
    fill_with(points_);
    connect(&adviser_, &Adviser::found_alternatives, this, [this](const Alternatives& found) {
        points_->set_points(found.trade_offs, current_);
        points_->redraw(tr("click to set the budget"));
    });
    connect(points_, &TradeOffChart::chosen, this, [&document](Bytes peak) {
        document.edit(tr("Set budget"), [&](Model& model) { model.memory["budget"] = peak; });
    });
}

void TradeOffPanel::show_forecast(const Forecast& forecast) {
    current_ = {forecast.peak_bytes, forecast.relative_time};
    points_->show_placeholder(tr("Planning…"));
    adviser_.find_alternatives(analyzer().task(), Adviser::Bound::budget);
}

}  // namespace tidemark::ui
