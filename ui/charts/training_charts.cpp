#include "ui/charts/training_charts.h"

#include <QHBoxLayout>
#include <cmath>

#include "engine/support/text.h"
#include "ui/charts/live_chart.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

using enum Series::Style;

/// Drawing takes its time from the cores that train.
constexpr std::chrono::milliseconds redraw_interval{500};

struct Score {
    QString name;
    double value = 0;
    QString text;
};

Score score_of(const Metrics& metrics) {
    if (metrics.dice) {
        return {QObject::tr("Dice"), *metrics.dice, QString::number(*metrics.dice, 'f', 3)};
    }
    if (metrics.mae) {
        return {QObject::tr("MAE"), *metrics.mae, number_text(*metrics.mae)};
    }
    const double percent = 100 * metrics.accuracy.value_or(0);
    return {QObject::tr("Accuracy"), percent, QString::number(percent, 'f', 2) + "%"};
}

}  // namespace

HistoryCharts::HistoryCharts() {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(0);
    redraw_timer_.setSingleShot(true);
    redraw_timer_.setInterval(redraw_interval);
    connect(&redraw_timer_, &QTimer::timeout, this, &HistoryCharts::redraw);
}

LiveChart* HistoryCharts::place(LiveChart* chart, int stretch) {
    qobject_cast<QHBoxLayout*>(layout())->addWidget(chart, stretch);
    connect(chart, &Chart::noticed, this, &HistoryCharts::failed);
    charts_.push_back(chart);
    setFocusProxy(charts_.front());
    return chart;
}

void HistoryCharts::restart(const RunStart& start) {
    planned_peaks_ = {{0, start.plan_changes.empty()
                              ? start.planned_peak_bytes
                              : start.plan_changes.front().former_peak_bytes}};
    last_.reset();
    for (LiveChart* each : charts_) {
        each->restart(static_cast<double>(start.steps));
    }
    for (const PlanChange& change : start.plan_changes) {
        note(change);
    }
    redraw();
}

void HistoryCharts::add(const std::vector<StepReport>& reports) {
    const bool was_empty = !last_;
    for (const StepReport& report : reports) {
        chart(report, was_empty && &report == reports.data());
    }
    last_ = reports.back();
    if (was_empty) {
        redraw();
    } else if (!redraw_timer_.isActive()) {
        redraw_timer_.start();
    }
}

void HistoryCharts::note(const PlanChange& change) {
    planned_peaks_[change.step] = change.planned_peak_bytes;
    for (LiveChart* each : charts_) {
        each->mark(static_cast<double>(change.step), qt(change.description));
    }
}

Bytes HistoryCharts::planned_peak_at(std::int64_t step) const {
    return std::prev(planned_peaks_.upper_bound(std::max<std::int64_t>(step, 0)))->second;
}

void HistoryCharts::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    redraw();
}

void HistoryCharts::redraw() {
    if (!isVisible()) {
        return;
    }
    if (last_) {
        redraw_after(*last_);
        return;
    }
    for (LiveChart* each : charts_) {
        each->show_placeholder(tr("Press Train to measure"));
    }
}

TrainingCharts::TrainingCharts()
    : loss_(place(new LiveChart(tr("Loss"), tr("mean loss"),
                                {{tr("smoothed"), solid},
                                 {tr("validation"), dashed_with_points},
                                 {tr("training"), faint}},
                                LiveChart::Scale::logarithmic),
                  7)),
      score_(place(new LiveChart(tr("Score"), {}, {{tr("validation"), dashed_with_points}},
                                 LiveChart::Scale::fitted),
                   4)),
      memory_(place(
          new LiveChart(
              tr("Peak memory"), tr("MiB"),
              {{tr("measured"), solid}, {tr("predicted"), dashed}, {tr("whole process"), thin}}),
          6)),
      time_(place(new LiveChart(tr("Step time"), tr("ms"), {{tr("measured"), thin}}), 4)) {}

void TrainingCharts::chart(const StepReport& report, bool is_first) {
    if (is_first) {
        smoothed_ = {};
        validation_.reset();
    }
    smoothed_.add(report.loss);

    const auto step = static_cast<double>(report.step);
    loss_->add(0, step, smoothed_.value());
    loss_->add(2, step, report.loss);
    if (report.validation) {
        loss_->add(1, step, report.validation->loss);
        score_->add(0, step, score_of(*report.validation).value);
        validation_ = report.validation;
    } else {
        score_->reach(step);
    }
    memory_->add(0, step, mebibytes(report.measured_peak_bytes));
    memory_->add(1, step, mebibytes(planned_peak_at(report.step)));
    memory_->add(2, step, mebibytes(report.process_bytes));
    time_->add(0, step, report.milliseconds);
}

void TrainingCharts::redraw_after(const StepReport& last) {
    loss_->redraw(number_text(smoothed_.value()));
    score_->set_title(validation_ ? score_of(*validation_).name : tr("Score"));
    if (validation_) {
        score_->redraw(score_of(*validation_).text);
    } else {
        score_->show_placeholder(tr("Validation is scored after each epoch"));
    }
    const QString beside = last.driver_bytes == 0
                               ? tr("process %1").arg(qt(format_bytes(last.process_bytes)))
                               : tr("driver %1").arg(qt(format_bytes(last.driver_bytes)));
    memory_->redraw(qt(format_bytes(last.measured_peak_bytes)) + " · " + beside);
    time_->redraw(tr("%1 ms").arg(number_text(last.milliseconds)));
}

AllocatorCharts::AllocatorCharts()
    : reuse_(place(new LiveChart(tr("Bytes written"), tr("MiB"),
                                 {{tr("occupied"), solid}, {tr("asked for"), solid}}),
                   1)),
      allocations_(
          place(new LiveChart(
                    tr("Allocations"), tr("in a step"),
                    {{tr("allocated"), solid}, {tr("cache hits"), dashed}, {tr("rebuilds"), thin}}),
                1)) {}

void AllocatorCharts::chart(const StepReport& report, bool /*is_first*/) {
    const auto step = static_cast<double>(report.step);
    reuse_->add(0, step, mebibytes(report.occupied_bytes));
    reuse_->add(1, step, mebibytes(report.requested_bytes));
    allocations_->add(0, step, static_cast<double>(report.allocations));
    allocations_->add(1, step, static_cast<double>(report.cache_hits));
    allocations_->add(2, step, static_cast<double>(report.cache_rebuilds));
}

void AllocatorCharts::redraw_after(const StepReport& last) {
    reuse_->redraw(
        tr("measured; each byte is used %1×")
            .arg(mebibytes(last.requested_bytes) / mebibytes(last.occupied_bytes), 0, 'f', 1));
    allocations_->redraw(
        tr("measured; %1 in the last step").arg(qt(format_count(last.allocations))));
}

}  // namespace tidemark::ui
