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
    setMinimumSize(200, 90);
    plot_->setFocusPolicy(Qt::StrongFocus);
    // Charts of one step are then painted together.
    plot_->setPlottingHint(QCP::phImmediateRefresh, false);
    setFocusProxy(plot_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(plot_);
    plot_->xAxis->setLabel(x_label);
    plot_->yAxis->setLabel(y_label);
    arrange(title);
    watch_mouse();
    add_actions();
}

QPointF Chart::point_of(const QMouseEvent& event) const {
    return {plot_->xAxis->pixelToCoord(event.position().x()),
            plot_->yAxis->pixelToCoord(event.position().y())};
}

bool Chart::is_inside(const QMouseEvent& event) const {
    return placeholder_->isHidden() &&
           plot_->axisRect()->rect().adjusted(-6, -6, 6, 6).contains(event.pos());
}

void Chart::watch_mouse() {
    plot_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
    connect(plot_, &QCustomPlot::mouseWheel, this, [this] { follows_ = false; });
    connect(plot_, &QCustomPlot::mousePress, this, [this](const QMouseEvent* event) {
        pressed_at_ = event->pos();
        is_dragging_ =
            event->button() == Qt::LeftButton && is_inside(*event) && can_grab(point_of(*event));
        plot_->setInteraction(QCP::iRangeDrag, !is_dragging_);
    });
    connect(plot_, &QCustomPlot::mouseMove, this,
            [this](const QMouseEvent* event) { follow_mouse(*event); });
    connect(plot_, &QCustomPlot::mouseRelease, this, [this](const QMouseEvent* event) {
        if (std::exchange(is_dragging_, false)) {
            drop();
        } else if (event->button() == Qt::LeftButton && is_inside(*event) &&
                   (event->pos() - pressed_at_).manhattanLength() < 4) {
            click(point_of(*event));
        }
    });
    connect(plot_, &QCustomPlot::legendClick, this,
            [this](QCPLegend*, QCPAbstractLegendItem* item) {
                if (auto* entry = qobject_cast<QCPPlottableLegendItem*>(item)) {
                    entry->plottable()->setVisible(!entry->plottable()->visible());
                    style_legend();
                    refresh();
                }
            });
}

void Chart::follow_mouse(const QMouseEvent& event) {
    const QPointF point = point_of(event);
    if (is_dragging_) {
        QToolTip::hideText();
        drag(point);
        return;
    }
    const bool pans = event.buttons().testFlag(Qt::LeftButton) &&
                      (event.pos() - pressed_at_).manhattanLength() >= 4;
    follows_ = follows_ && !pans;
    plot_->setCursor(is_inside(event) && can_grab(point) ? Qt::SizeVerCursor : Qt::ArrowCursor);
    if (is_inside(event)) {
        hover(point);
    }
    QToolTip::showText(event.globalPosition().toPoint(),
                       is_inside(event) ? tooltip(describe(point)) : QString(), plot_);
}

void Chart::add_actions() {
    const auto add = [this](const QString& text, Qt::Key key, const std::function<void()>& act) {
        plot_->addAction(text, key, this, act)->setShortcutContext(Qt::WidgetShortcut);
    };
    const auto zoom = [this](double factor) {
        follows_ = false;
        plot_->xAxis->scaleRange(1 / factor);
        refresh();
    };
    const auto reset_zoom = [this] {
        follows_ = true;
        refresh();
    };
    connect(plot_, &QCustomPlot::mouseDoubleClick, this, reset_zoom);
    plot_->setContextMenuPolicy(Qt::ActionsContextMenu);
    add(tr("Zoom in"), Qt::Key_Plus, [zoom] { zoom(1.5); });
    add(tr("Zoom out"), Qt::Key_Minus, [zoom] { zoom(1 / 1.5); });
    add(tr("Reset zoom"), Qt::Key_0, reset_zoom);
    add(tr("Save as PNG, PDF or CSV…"), Qt::Key_S, [this] { ask_to_save(); });
}

void Chart::redraw(const QString& caption) {
    caption_text_ = caption;
    plot_->setAccessibleDescription(caption);
    show_axes(true);
    refresh();
}

void Chart::show_placeholder(const QString& text) {
    redraw({});
    placeholder_->setText(text);
    plot_->setAccessibleDescription(text);
    show_axes(false);
}

void Chart::show_axes(bool shown) {
    placeholder_->setVisible(!shown);
    for (const char* layer : {"grid", "main", "axes", "legend"}) {
        plot_->layer(layer)->setVisible(shown);
    }
}

void Chart::set_title(const QString& title) {
    title_->setText(title);
}

void Chart::fit_caption() {
    const int room =
        plot_->width() - QFontMetrics(title_->font()).horizontalAdvance(title_->text()) - 44;
    caption_->setText(
        QFontMetrics(caption_->font()).elidedText(caption_text_, Qt::ElideRight, room));
}

void Chart::share_x_axis(Chart& other) {
    for (const auto& [from, to] : {std::pair{this, &other}, {&other, this}}) {
        from->plot_->axisRect()->setAutoMargins(QCP::msTop | QCP::msBottom);
        from->plot_->axisRect()->setMargins({72, 8, 20, 0});
        connect(from->plot_->xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), to,
                [from, to](const QCPRange& range) {
                    if (to->plot_->xAxis->range() != range) {
                        to->follows_ = from->follows_;
                        to->plot_->xAxis->setRange(range);
                        to->plot_->replot(QCustomPlot::rpQueuedReplot);
                    }
                });
    }
}

void Chart::refresh() {
    if (follows_ && !is_dragging_) {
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
    connect(plot_, &QCustomPlot::beforeReplot, this, &Chart::fit_caption);
    placeholder_ = make_label(Tone::muted);
    placeholder_->setAlignment(Qt::AlignCenter);
    placeholder_->setAttribute(Qt::WA_TransparentForMouseEvents);
    placeholder_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    (new QVBoxLayout(plot_))->addWidget(placeholder_);
    placeholder_->hide();
    auto* heading = new QCPLayoutGrid;
    QCPLayoutGrid& page = *plot_->plotLayout();
    page.insertRow(0);
    page.addElement(0, 0, heading);
    heading->addElement(0, 0, title_);
    heading->addElement(0, 1, caption_);
    heading->setColumnStretchFactor(0, 0.001);
    // This layer stays while a placeholder is up.
    for (QCPLayerable* part :
         std::initializer_list<QCPLayerable*>{&page, heading, title_, caption_}) {
        part->setLayer("background");
    }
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
    legend.setLayer("legend");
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
    plot_->yAxis->setNumberPrecision(9);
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

void Chart::style_legend() {
    for (int index = 0; index < plot_->legend->itemCount(); ++index) {
        if (auto* entry = qobject_cast<QCPPlottableLegendItem*>(plot_->legend->item(index))) {
            QFont font = plot_->legend->font();
            font.setStrikeOut(!entry->plottable()->visible());
            entry->setFont(font);
        }
    }
}

void Chart::ask_to_save() {
    const QString file =
        QFileDialog::getSaveFileName(this, tr("Save chart"), title_->text().toLower() + ".png",
                                     tr("Images and tables (*.png *.pdf *.csv)"));
    try {
        if (!file.isEmpty()) {
            save(file);
        }
        if (file.endsWith(".csv", Qt::CaseInsensitive) && !csv_omissions().isEmpty()) {
            Q_EMIT noticed(csv_omissions());
        }
    } catch (const std::exception& error) {
        Q_EMIT noticed(error.what());
    }
}

}  // namespace tidemark::ui
