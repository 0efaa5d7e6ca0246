#include "ui/charts/scatter_chart.h"

#include <fmt/core.h>

#include <qcustomplot.h>

#include "engine/io/csv/csv.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

ScatterChart::ScatterChart() : Chart(tr("Predicted against true"), tr("true"), tr("predicted")) {
    plot().xAxis->setTicker(plot().yAxis->ticker());
    new QCPItemStraightLine(&plot());  // the plot owns it, and it begins as the diagonal
    apply_theme();
}

void ScatterChart::set_estimates(std::vector<Estimate> estimates) {
    estimates_ = std::move(estimates);
    plot().clearGraphs();
    for (const Estimate& estimate : estimates_) {
        while (plot().graphCount() <= estimate.target) {
            const QString name = tr("target %1").arg(plot().graphCount());
            plot().addGraph()->setName(name);
        }
        plot().graph(estimate.target)->addData(estimate.actual, estimate.predicted);
    }
    plot().legend->setVisible(plot().graphCount() > 1);
    apply_theme();
    follow();
}

void ScatterChart::fit_axes() {
    plot().rescaleAxes(true);
    const QCPRange both = plot().xAxis->range().expanded(plot().yAxis->range());
    for (QCPAxis* axis : {plot().xAxis, plot().yAxis}) {
        axis->setRange(both.center(), 1.08 * both.size(), Qt::AlignCenter);
    }
}

void ScatterChart::style_graphs(const Theme& theme) {
    plot().findChild<QCPItemStraightLine*>()->setPen(QPen(theme.wire, 1, Qt::DashLine));
    for (int index = 0; index < plot().graphCount(); ++index) {
        QColor color = index == 0 ? theme.accent : theme.nth_color(index);
        color.setAlpha(150);
        plot().graph(index)->setLineStyle(QCPGraph::lsNone);
        plot().graph(index)->setScatterStyle(
            {QCPScatterStyle::ssCircle, QPen(Qt::transparent), color, 6});
    }
}

QString ScatterChart::describe(QPointF point) const {
    const auto pixels_to = [&](const Estimate& estimate) {
        const QCPGraph& graph = *plot().graph(0);
        return QLineF(graph.coordsToPixels(point.x(), point.y()),
                      graph.coordsToPixels(estimate.actual, estimate.predicted))
            .length();
    };
    const auto nearest = std::ranges::min_element(estimates_, {}, pixels_to);
    if (nearest == estimates_.end() || pixels_to(*nearest) > 10) {
        return {};
    }
    return tr("%1\ntrue %2, predicted %3")
        .arg(nearest->name, QString::number(nearest->actual, 'g', 7),
             QString::number(nearest->predicted, 'g', 7));
}

QByteArray ScatterChart::csv() const {
    std::string text = "name,target,true,predicted\n";
    for (const Estimate& estimate : estimates_) {
        text += fmt::format("{},{},{},{}\n", format_text_cell(estimate.name.toStdString()),
                            estimate.target, estimate.actual, estimate.predicted);
    }
    return QByteArray::fromStdString(text);
}

}  // namespace tidemark::ui
