#include "ui/canvas/minimap.h"

#include <QApplication>
#include <QMouseEvent>

#include "ui/canvas/overview.h"
#include "ui/canvas/zoom_view.h"
#include "ui/document/document.h"
#include "ui/document/layout.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

Minimap::Minimap(const Document& document, ZoomView& view)
    : QWidget(&view), document_(document), view_(view) {
    setObjectName("minimap");
    setAccessibleName(tr("Minimap"));
    setFixedSize(132, 92);
    setAttribute(Qt::WA_NoMousePropagation);
    connect(&document_, &Document::changed, this, &Minimap::forget);
    connect(&document_, &Document::scope_changed, this, &Minimap::forget);
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
    if (document_.list().nodes.empty()) {
        return;
    }
    const Theme& theme = Theme::of(QApplication::palette());
    const QRectF frame = QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5);
    if (picture_.isNull() || picture_.devicePixelRatio() != devicePixelRatio()) {
        picture_ = QPixmap(size() * devicePixelRatio());
        picture_.setDevicePixelRatio(devicePixelRatio());
        picture_.fill(theme.window);
        const QRectF bounds = bounds_of(document_.list());
        to_minimap_ =
            fitting(bounds | rect_at({bounds.center().x(), bounds.center().y() - 200}, {600, 400}),
                    frame.adjusted(7, 7, -7, -7));
        QPainter painter(&picture_);
        draw_overview(painter, document_.list(), to_minimap_, theme);
    }
    QPainter painter(this);
    painter.drawPixmap(0, 0, picture_);
    painter.setPen(theme.border);
    painter.drawRect(frame);
    painter.setPen(theme.accent);
    painter.drawRect(to_minimap_.mapRect(view_.visible_rect()) & frame.adjusted(2, 2, -2, -2));
}

void Minimap::mousePressEvent(QMouseEvent* event) {
    mouseMoveEvent(event);
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
    if (!picture_.isNull()) {
        view_.look_at(to_minimap_.inverted().map(event->position()));
    }
}

void Minimap::changeEvent(QEvent* event) {
    QWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        forget();
    }
}

void Minimap::forget() {
    picture_ = {};
    update();
}

}  // namespace tidemark::ui
