#include "ui/charts/chart.h"

#include <qcustomplot.h>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

Chart::Chart(const QString& title, const QString& x_label, const QString& y_label)
    : plot_(new QCustomPlot) {
    setObjectName(title);
    setAccessibleName(title);
    plot_->setAccessibleName(title);
    setMinimumSize(260, 180);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(plot_);
    plot_->xAxis->setLabel(x_label);
    plot_->yAxis->setLabel(y_label);
    arrange(title);
    watch_mouse();
}

void Chart::watch_mouse() {
    const auto point_of = [this](const QMouseEvent* event) {
        return QPointF(plot_->xAxis->pixelToCoord(event->position().x()),
                       plot_->yAxis->pixelToCoord(event->position().y()));
    };
    const auto is_inside = [this](const QMouseEvent* event) {
        return plot_->axisRect()->rect().adjusted(-6, -6, 6, 6).contains(event->pos());
    };
    plot_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    connect(plot_, &QCustomPlot::mouseWheel, this, [this] { follows_ = false; });
    connect(plot_, &QCustomPlot::mousePress, this,
            [this](const QMouseEvent* event) { pressed_at_ = event->pos(); });
    connect(plot_, &QCustomPlot::mouseMove, this, [=, this](const QMouseEvent* event) {
        follows_ = follows_ && !event->buttons().testFlag(Qt::LeftButton);
        QToolTip::showText(event->globalPosition().toPoint(),
                           is_inside(event) ? tooltip(describe(point_of(event))) : QString(),
                           plot_);
    });
    connect(plot_, &QCustomPlot::mouseRelease, this, [=, this](const QMouseEvent* event) {
        if (event->button() == Qt::LeftButton && is_inside(event) &&
            (event->pos() - pressed_at_).manhattanLength() < 4) {
            click(point_of(event));
        }
    });
    const auto reset_zoom = [this] {
        follows_ = true;
        redraw(caption_->text());
    };
    connect(plot_, &QCustomPlot::mouseDoubleClick, this, reset_zoom);
    plot_->setContextMenuPolicy(Qt::ActionsContextMenu);
    plot_->addAction(tr("Reset zoom"), this, reset_zoom);
    plot_->addAction(tr("Save as PNG, PDF or CSV…"), this, &Chart::ask_to_save);
}

void Chart::redraw(const QString& caption) {
    caption_->setText(caption);
    if (follows_) {
        fit_axes();
    }
    if (isVisible()) {
        plot_->replot(QCustomPlot::rpQueuedReplot);
    }
}

void Chart::save(const QString& file) const {
    const QString suffix = QFileInfo(file).suffix().toLower();
    if (suffix == "csv") {
        write_file_atomically(to_path(file), csv().toStdString());
        return;
    }
    if (suffix != "png" && suffix != "pdf") {
        reject("{}: a chart is saved as .png, .pdf or .csv", file.toStdString());
    }
    plot_->replot();
    // QCustomPlot writes in place, so it draws into a scratch folder first.
    const QTemporaryDir scratch;
    const QString drawn = scratch.filePath("chart." + suffix);
    if (!scratch.isValid() ||
        !(suffix == "png" ? plot_->savePng(drawn, 0, 0, 2) : plot_->savePdf(drawn))) {
        throw std::runtime_error("cannot draw the chart into a temporary file");
    }
    write_file_atomically(to_path(file), read_file(to_path(drawn), gibibyte));
}

void Chart::changeEvent(QEvent* event) {
    QWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        apply_theme();
    }
}

void Chart::arrange(const QString& title) {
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

void Chart::apply_theme() {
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
    style_graphs(theme);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void Chart::ask_to_save() {
    const QString file =
        QFileDialog::getSaveFileName(this, tr("Save chart"), title_->text().toLower() + ".png",
                                     tr("Images and tables (*.png *.pdf *.csv)"));
    try {
        if (!file.isEmpty()) {
            save(file);
        }
    } catch (const std::exception& error) {
        Q_EMIT failed(error.what());
    }
}

}  // namespace tidemark::ui
