#include "ui/inspector/output_view.h"

#include <QApplication>
#include <QPainter>
#include <cmath>

#include "engine/support/text.h"
#include "ui/runs/run_controller.h"
#include "ui/theme/images.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

constexpr int caption_height = 17;
constexpr int maps_height = 96;
constexpr int histogram_height = 44;

}  // namespace

OutputView::OutputView(const Document& document, const RunController& runs) : document_(document) {
    setObjectName("output");
    setAccessibleName(tr("The block's output"));
    setFixedHeight(3 * caption_height + 4 + maps_height + histogram_height);
    connect(&runs, &RunController::viewed, this, &OutputView::show_view);
    connect(&document_, &Document::selection_changed, this, [this] { show_view(view_); });
    connect(&document_, &Document::replaced, this, [this] { show_view(nullptr); });
    hide();
}

void OutputView::show_view(std::shared_ptr<const BlockView> view) {
    view_ = view && view->block == document_.selected_path() ? std::move(view) : nullptr;
    setVisible(view_ != nullptr);
    if (view_) {
        setToolTip(
            tooltip(tr("The maps are the first sample's, each from its least value in black to its "
                       "most in white. The histogram is of %1.")
                        .arg(qt(counted(view_->samples, "sample"))) +
                    (view_->is_output
                         ? QString()
                         : tr("\nThe block's own output is never held whole, as it is fused with "
                              "what follows. This is the last tensor that it computes."))));
    }
    update();
}

void OutputView::paintEvent(QPaintEvent* /*event*/) {
    if (!view_) {
        return;
    }
    QPainter painter(this);
    painter.setFont(pixel_font(11));
    int top = 0;
    const auto take = [&](int height) {
        return QRect(0, std::exchange(top, top + height), width(), height);
    };
    const auto caption = [&](const QString& left, const QString& right) {
        const QRect line = take(caption_height);
        painter.setPen(Theme::of(QApplication::palette()).muted);
        painter.drawText(line, Qt::AlignLeft | Qt::AlignVCenter, left);
        painter.drawText(line, Qt::AlignRight | Qt::AlignVCenter, right);
    };
    const auto number = [](double value) { return QString::number(value, 'g', 3); };
    caption(view_->is_output ? tr("Output in training") : tr("Fused with what follows"),
            shape_text(view_->shape));
    paint_maps(painter, take(maps_height));
    caption(tr("mean %1 ± %2").arg(number(view_->mean), number(view_->deviation)),
            tr("%1% zeros").arg(100 * view_->share_of_zeros, 0, 'f', 0));
    paint_histogram(painter, take(histogram_height));
    caption(number(view_->min), number(view_->max));
}

void OutputView::paint_maps(QPainter& painter, const QRect& room) const {
    const Shape& shape = view_->maps.shape();
    const int rows = std::clamp(
        static_cast<int>(std::ceil(std::sqrt(static_cast<double>(shape[0]) / 2.5))), 1, 3);
    const int height = room.height() / rows;
    const int width =
        shape[0] == 1 && view_->shape.size() < 3
            ? room.width()
            : std::clamp(static_cast<int>(height * shape[2] / shape[1]), 8, room.width());
    const int columns = room.width() / width;
    for (int channel = 0; channel < std::min<std::int64_t>(shape[0], std::int64_t{rows} * columns);
         ++channel) {
        const QRect cell(room.left() + channel % columns * width,
                         room.top() + channel / columns * height, width - 1, height - 1);
        painter.drawImage(cell, grey_image(view_->maps.floats().subspan(
                                               channel * shape[1] * shape[2], shape[1] * shape[2]),
                                           shape[2]));
    }
}

void OutputView::paint_histogram(QPainter& painter, const QRect& room) const {
    const std::vector<std::int64_t>& counts = view_->histogram;
    const Theme& theme = Theme::of(QApplication::palette());
    const double max = counts.empty() ? 1 : static_cast<double>(std::ranges::max(counts));
    const double pitch = room.width() / std::max(1.0, static_cast<double>(counts.size()));
    double left = room.left();
    for (const std::int64_t count : counts) {
        const double height = std::ceil(room.height() * static_cast<double>(count) / max);
        painter.fillRect(QRectF(std::exchange(left, left + pitch), room.bottom() + 1 - height,
                                pitch - 1, height),
                         theme.accent);
    }
    painter.fillRect(QRect(room.bottomLeft() + QPoint(0, 1), QSize(room.width(), 1)), theme.border);
}

}  // namespace tidemark::ui
