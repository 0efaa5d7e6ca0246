#include "ui/samples/report_views.h"

#include <QGridLayout>
#include <cmath>

#include "engine/support/text.h"
#include "ui/charts/plot_chart.h"
#include "ui/samples/sample_text.h"
#include "ui/theme/number_row.h"
#include "ui/theme/plain_table.h"

namespace tidemark::ui {

namespace {

QString caption_of(const Report& report, std::string_view name) {
    const auto figure = std::ranges::find(report.figures, name, &Figure::name);
    return figure == report.figures.end()
               ? QString()
               : qt(title_of_metric(name)) + " " + qt(format_metric(name, figure->value));
}

}  // namespace

FigureTable::FigureTable() {
    make_plain_table(*this, tr("Figures"), {"", "", tr("95% interval"), tr("baseline")}, 0, 1);
    setProperty("dense", true);
}

void FigureTable::set_evaluation(const Evaluation& evaluation) {
    const Report& report = evaluation.report;
    clear();
    setToolTip(tooltip(qt(joined(report.notes, " "))));
    const auto add = [this](const std::string& title, const Figure& figure) {
        auto* row = new QTreeWidgetItem(
            this,
            {qt(title), qt(format_metric(figure.name, figure.value)), qt(format_interval(figure)),
             figure.baseline ? qt(format_metric(figure.name, *figure.baseline)) : QString()});
        for (int column = 1; column < columnCount(); ++column) {
            row->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        }
    };
    for (const Figure& figure : report.figures) {
        add(std::string(title_of_metric(figure.name)), figure);
    }
    for (std::size_t place = 0; place < report.targets.size(); ++place) {
        const auto [mae, rmse, r2] = report.targets[place];
        for (const Figure& figure : Figures{{"mae", mae}, {"rmse", rmse}, {"r2", r2}}) {
            add(fmt::format("{} of {}", title_of_metric(figure.name), evaluation.targets.at(place)),
                figure);
        }
    }
    // A report is on the first output alone, and not on a flow or on each token.
    const auto add_metrics = [&](const Metrics& metrics, const std::string& of) {
        for (const char* name : {"loss", "accuracy", "dice", "mae", "perplexity", "bits_per_dim"}) {
            if (const std::optional<double> value = metrics.find(name)) {
                add(std::string(title_of_metric(name)) + of, {name, *value});
            }
        }
    };
    for (const Metrics& output : evaluation.metrics.outputs) {
        add_metrics(output, " of " + output.output);
    }
    if (topLevelItemCount() == 0) {
        add_metrics(evaluation.metrics, "");
    }
}

ScanTable::ScanTable() {
    make_plain_table(*this, tr("Scans"),
                     {tr("scan"), tr("class"), tr("Dice"), tr("HD95"), tr("ASSD")}, 0, 2);
    setSortingEnabled(true);
    sortByColumn(2, Qt::AscendingOrder);
}

void ScanTable::set_findings(const Findings& findings) {
    QList<QTreeWidgetItem*> rows;
    for (const ScanFigures& scan : findings.evaluation.report.scans) {
        auto* row = new NumberRow({findings.scan_names.at(rows.size()),
                                   class_name(findings.evaluation.classes, scan.label)});
        for (const auto& [name, value] :
             {std::pair{"dice", scan.dice}, {"hd95", scan.hd95}, {"assd", scan.assd}}) {
            row->append(std::isnan(value) ? -1 : value, {});
            row->setText(row->columnCount() - 1, qt(format_metric(name, value)));
        }
        rows << row;
    }
    clear();
    addTopLevelItems(rows);
}

ReportCharts::ReportCharts()
    : roc_(new PlotChart(tr("ROC"), tr("false positive rate"), tr("true positive rate"),
                         PlotChart::Axes::unit_with_diagonal)),
      precision_(new PlotChart(tr("Precision-recall"), tr("recall"), tr("precision"),
                               PlotChart::Axes::unit)),
      calibration_(new PlotChart(tr("Calibration"), tr("predicted probability"), tr("frequency"),
                                 PlotChart::Axes::unit_with_diagonal)) {
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(roc_, 0, 0, 2, 1);
    layout->addWidget(precision_, 0, 1);
    layout->addWidget(calibration_, 1, 1);
    for (const PlotChart* chart : {roc_, precision_, calibration_}) {
        connect(chart, &Chart::noticed, this, &ReportCharts::noticed);
    }
    for (const PlotChart* chart : {roc_, precision_}) {
        connect(chart, &PlotChart::picked, this, [this](int trace, int place) {
            // Just below that score, as the threshold itself counts as negative.
            const std::vector<CurvePoint>& points = curves_.at(trace).points;
            const double next = place + 1 < std::ssize(points) ? points[place + 1].threshold : 0;
            Q_EMIT picked((std::min(points.at(place).threshold, 1.0) + next) / 2);
        });
    }
}

void ReportCharts::set_evaluation(const Evaluation& evaluation) {
    constexpr std::size_t max_named = 12;
    const Report& report = evaluation.report;
    curves_ = report.curves;
    std::vector<Trace> rocs;
    std::vector<Trace> precisions;
    for (const ClassCurve& curve : curves_) {
        const QString name = class_name(evaluation.classes, curve.label);
        Trace trace{.color = curves_.size() > 1 ? std::optional(static_cast<int>(curve.label))
                                                : std::nullopt};
        for (const CurvePoint& point : curve.points) {
            trace.labels
                << tr("%1, from a score of %2").arg(name, QString::number(point.threshold, 'g', 3));
        }
        rocs.push_back(trace);
        precisions.push_back(trace);
        rocs.back().name =
            curves_.size() <= max_named
                ? QString("%1 (%2)").arg(name.left(16), qt(format_metric("roc_auc", curve.roc_auc)))
                : QString();
        for (const CurvePoint& point : curve.points) {
            rocs.back().points.emplace_back(point.false_positive_rate, point.recall);
            precisions.back().points.emplace_back(point.recall, point.precision);
        }
    }
    Trace bins{.style = Trace::Style::line_with_dots};
    for (const auto& [count, probability, frequency] : report.calibration) {
        bins.points.emplace_back(probability, frequency);
        bins.labels << qt(counted(count, "prediction"));
    }
    roc_->set_traces(std::move(rocs));
    precision_->set_traces(std::move(precisions));
    calibration_->set_traces({bins});
    roc_->redraw(caption_of(report, "roc_auc"));
    precision_->redraw(caption_of(report, "average_precision"));
    calibration_->redraw(caption_of(report, "ece"));
}

}  // namespace tidemark::ui
