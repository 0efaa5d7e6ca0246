#include "ui/charts/live_chart.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <qcustomplot.h>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

LiveChart::LiveChart(const QString& title, QString unit, std::vector<Series> series)
    : unit_(std::move(unit)), series_(std::move(series)), plot_(new QCustomPlot) {
    setObjectName(title);
    setAccessibleName(title);
    setMinimumSize(260, 170);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(plot_);
    for (const Series& curve : series_) {
        plot_->addGraph()->setName(curve.name);
    }
    arrange(title);
    apply_theme();

    plot_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    connect(plot_, &QCustomPlot::mouseWheel, this, [this] { follows_ = false; });
    connect(plot_, &QCustomPlot::mouseMove, this, [this](const QMouseEvent* event) {
        follows_ = follows_ && !event->buttons().testFlag(Qt::LeftButton);
        show_values_at(event);
    });
    const auto reset_zoom = [this] {
        follows_ = true;
        redraw(caption_->text());
    };
    connect(plot_, &QCustomPlot::mouseDoubleClick, this, reset_zoom);
    plot_->setContextMenuPolicy(Qt::ActionsContextMenu);
    plot_->addAction(tr("Reset zoom"), this, reset_zoom);
    plot_->addAction(tr("Save as PNG, PDF or CSV…"), this, &LiveChart::ask_to_save);
}

void LiveChart::restart(double steps) {
    for (int index = 0; index < plot_->graphCount(); ++index) {
        plot_->graph(index)->data()->clear();
    }
    steps_ = steps;
    last_step_ = 0;
    highest_ = 0;
    follows_ = true;
}

void LiveChart::add(int series, double step, double value) {
    plot_->graph(series)->addData(step, value);
    last_step_ = step;
    highest_ = std::isfinite(value) ? std::max(highest_, value) : highest_;
}

void LiveChart::redraw(const QString& caption) {
    caption_->setText(caption);
    if (follows_) {
        follow_values();
    }
    if (isVisible()) {
        plot_->replot(QCustomPlot::rpQueuedReplot);
    }
}

void LiveChart::save(const QString& file) const {
    const QString suffix = QFileInfo(file).suffix().toLower();
    if (suffix == "csv") {
        write_file_atomically(to_path(file), csv().toStdString());
        return;
    }
    if (suffix != "png" && suffix != "pdf") {
        reject("{}: a chart is saved as .png, .pdf or .csv", file.toStdString());
    }
    // QCustomPlot writes in place, so it draws into a scratch folder first.
    const QTemporaryDir scratch;
    const QString drawn = scratch.filePath("chart." + suffix);
    if (!scratch.isValid() ||
        !(suffix == "png" ? plot_->savePng(drawn, 0, 0, 2) : plot_->savePdf(drawn))) {
        throw std::runtime_error("cannot draw the chart into a temporary file");
    }
    write_file_atomically(to_path(file), read_file(to_path(drawn), gibibyte));
}

void LiveChart::changeEvent(QEvent* event) {
    QWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        apply_theme();
    }
}

void LiveChart::arrange(const QString& title) {
    title_ = new QCPTextElement(plot_, title, pixel_font(13, QFont::DemiBold));
    caption_ = new QCPTextElement(plot_, "", pixel_font(11));
    title_->setTextFlags(Qt::AlignLeft | Qt::AlignVCenter);
    caption_->setTextFlags(Qt::AlignRight | Qt::AlignVCenter);
    auto* heading = new QCPLayoutGrid;
    QCPLayoutGrid& page = *plot_->plotLayout();
    page.insertRow(0);
    page.addElement(0, 0, heading);
    heading->addElement(0, 0, title_);
    heading->addElement(0, 1, caption_);
    heading->setColumnStretchFactor(0, 0.001);
    heading->setMargins({10, 2, 12, 0});

    QCPLegend& legend = *plot_->legend;
    auto* footer = new QCPLayoutGrid;
    page.addElement(2, 0, footer);
    footer->addElement(0, 0, &legend);
    footer->addElement(0, 1, new QCPLayoutElement(plot_));
    footer->setColumnStretchFactor(0, 0.001);
    footer->setMargins({10, 0, 0, 2});
    footer->setColumnSpacing(0);
    page.setRowStretchFactors({0.001, 1, 0.001});
    page.setRowSpacing(0);
    legend.setVisible(true);
    legend.setFillOrder(QCPLayoutGrid::foColumnsFirst);
    legend.setFont(pixel_font(11));
    legend.setIconSize(16, 10);
    legend.setIconTextPadding(4);
    legend.setMargins({});
    legend.setBorderPen(Qt::NoPen);
    legend.setBrush(Qt::NoBrush);

    plot_->axisRect()->setMinimumMargins({10, 8, 20, 0});
    plot_->setLocale(QLocale(QLocale::English));
    plot_->xAxis->setLabel(tr("step"));
    plot_->yAxis->setLabel(unit_);
    auto whole_steps = QSharedPointer<QCPAxisTickerFixed>::create();
    whole_steps->setScaleStrategy(QCPAxisTickerFixed::ssMultiples);
    plot_->xAxis->setTicker(whole_steps);
    plot_->xAxis->setNumberPrecision(9);
    for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setLabelFont(pixel_font(11));
        axis->setTickLabelFont(pixel_font(11));
        axis->setLabelPadding(axis == plot_->xAxis ? 0 : 4);
        axis->setPadding(axis == plot_->xAxis ? 0 : 8);
        axis->setSubTicks(false);
        axis->setTickPen(Qt::NoPen);
        axis->ticker()->setTickCount(4);
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

void LiveChart::apply_theme() {
    const Theme& theme = Theme::of(QApplication::palette());
    plot_->setBackground(theme.window);
    title_->setTextColor(theme.text);
    caption_->setTextColor(theme.muted);
    plot_->legend->setTextColor(theme.text);
    for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setBasePen(theme.border);
        axis->setLabelColor(theme.muted);
        axis->setTickLabelColor(theme.muted);
        axis->grid()->setPen(axis == plot_->yAxis ? QPen(theme.border, 0, Qt::DotLine) : Qt::NoPen);
    }
    for (int index = 0; index < plot_->graphCount(); ++index) {
        using enum Series::Style;
        const Series::Style style = series_.at(index).style;
        const QColor& color = theme.series.at(index);
        QCPGraph& graph = *plot_->graph(index);
        QPen pen(color, style == thin ? 1 : 2, Qt::SolidLine, Qt::FlatCap);
        if (style == dashed || style == dashed_with_points) {
            pen.setDashPattern({3, 3});
        }
        graph.setPen(pen);
        graph.setAntialiased(style ==
                             dashed_with_points);  // the others are long, and slow to smooth
        if (style == dashed_with_points) {
            graph.setScatterStyle({QCPScatterStyle::ssCircle, theme.window, color, 8});
        }
    }
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void LiveChart::follow_values() {
    // The axis grows in jumps, so that the curve is not forever sliding.
    const double reach = std::exp2(std::ceil(2 * std::log2(std::max(last_step_, 100.0))) / 2);
    plot_->xAxis->setRange(0, std::min(reach, steps_));
    plot_->yAxis->setRange(0, highest_ > 0 ? highest_ * 1.08 : 1);
}

void LiveChart::show_values_at(const QMouseEvent* event) {
    const double step = std::round(plot_->xAxis->pixelToCoord(event->position().x()));
    QStringList lines;
    for (int index = 0;
         index < plot_->graphCount() && plot_->axisRect()->rect().contains(event->pos()); ++index) {
        const QCPGraph& graph = *plot_->graph(index);
        if (const auto point = graph.data()->findBegin(step + 0.5);
            point != graph.data()->constEnd()) {
            lines << tr("%1: %2 at step %3")
                         .arg(graph.name())
                         .arg(point->value, 0, 'g', 5)
                         .arg(point->key, 0, 'f', 0);
        }
    }
    QToolTip::showText(event->globalPosition().toPoint(), lines.join('\n'), plot_);
}

void LiveChart::ask_to_save() {
    const QString file =
        QFileDialog::getSaveFileName(this, tr("Save chart"), title_->text().toLower() + ".png",
                                     tr("Pictures and tables (*.png *.pdf *.csv)"));
    try {
        if (!file.isEmpty()) {
            save(file);
        }
    } catch (const std::exception& error) {
        Q_EMIT failed(error.what());
    }
}

QByteArray LiveChart::csv() const {
    std::map<double, QStringList> rows;
    QString text = "step";
    for (int index = 0; index < plot_->graphCount(); ++index) {
        text += QString(",%1 (%2)").arg(plot_->graph(index)->name(), unit_);
        for (const QCPGraphData& point : *plot_->graph(index)->data()) {
            rows[point.key].resize(plot_->graphCount());
            rows[point.key][index] =
                QString::number(point.value, 'g', QLocale::FloatingPointShortest);
        }
    }
    for (const auto& [step, cells] : rows) {
        text += "\n" + QString::number(step, 'f', 0) + "," + cells.join(',');
    }
    return (text + "\n").toUtf8();
}

}  // namespace tidemark::ui
