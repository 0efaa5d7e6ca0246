#include "ui/canvas/zoom_view.h"

#include <QApplication>
#include <QGraphicsItem>
#include <QScrollBar>
#include <QWheelEvent>
#include <cmath>

namespace tidemark::ui {

namespace {

constexpr double min_zoom = 0.02;
constexpr double max_zoom = 3;
constexpr double max_fitted_zoom = 1.25;

}  // namespace

ZoomView::ZoomView() {
    setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    setFrameShape(NoFrame);
    setResizeAnchor(AnchorViewCenter);
    setViewportUpdateMode(FullViewportUpdate);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSceneRect(-2e8, -2e8, 4e8, 4e8);
}

void ZoomView::zoom_by(double factor) {
    const double allowed = std::clamp(zoom() * factor, min_zoom, max_zoom) / zoom();
    scale(allowed, allowed);
    stop_fitting();
}

void ZoomView::pan_by(QPoint pixels) {
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() - pixels.x());
    verticalScrollBar()->setValue(verticalScrollBar()->value() - pixels.y());
    stop_fitting();
}

void ZoomView::look_at(QPointF point) {
    centerOn(point);
    stop_fitting();
}

QRectF ZoomView::visible_rect() const {
    return mapToScene(viewport()->rect()).boundingRect();
}

void ZoomView::set_view_aside() {
    if (!keeps_fitting_ && !view_aside_) {
        view_aside_ = {zoom(), visible_rect().center()};
    }
    fit_all();
}

void ZoomView::restore_view() {
    if (const auto view = std::exchange(view_aside_, {})) {
        zoom_by(view->first / zoom());
        look_at(view->second);
    } else if (keeps_fitting_) {
        fit_all();
    }
}

void ZoomView::fit() {
    view_aside_.reset();
    fit_all();
}

void ZoomView::fit_all() {
    // The last line is the legend's.
    const QRect room = viewport()->rect().adjusted(0, 0, 0, -fontMetrics().height() - 6);
    fit_into(room);
    if (const QRect covered = covered_rect(); !covered.isEmpty() && !items(covered).isEmpty()) {
        fit_into(room.adjusted(0, 0, covered.left() - viewport()->width(), 0));
    }
    keeps_fitting_ = true;
}

bool ZoomView::starts_pan(const QMouseEvent& event) {
    if (event.button() != Qt::LeftButton || space_is_held_) {
        pan_from_ = event.pos();
        panned_pixels_ = 0;
    }
    return pan_from_.has_value();
}

bool ZoomView::continues_pan(const QMouseEvent& event) {
    if (pan_from_) {
        const QPoint step = event.pos() - std::exchange(*pan_from_, event.pos());
        panned_pixels_ += step.manhattanLength();
        pan_by(step);
    }
    return pan_from_.has_value();
}

bool ZoomView::ends_pan(const QMouseEvent& event) {
    const bool was_panning = std::exchange(pan_from_, std::nullopt).has_value();
    if (was_panning && event.button() == Qt::RightButton &&
        panned_pixels_ < QApplication::startDragDistance()) {
        Q_EMIT menu_requested(viewport()->mapToGlobal(event.pos()));
    }
    return was_panning;
}

void ZoomView::wheelEvent(QWheelEvent* event) {
    const QPoint cursor = event->position().toPoint();
    const QPointF under_cursor = mapToScene(cursor);
    zoom_by(std::pow(1.15, event->angleDelta().y() / 120.0));
    pan_by(cursor - mapFromScene(under_cursor) + QPoint(event->angleDelta().x() / 2, 0));
}

void ZoomView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space) {
        hold_space(true);
    } else {
        QGraphicsView::keyPressEvent(event);
    }
}

void ZoomView::keyReleaseEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space && !event->isAutoRepeat()) {
        hold_space(false);
    }
    QGraphicsView::keyReleaseEvent(event);
}

void ZoomView::focusOutEvent(QFocusEvent* event) {
    hold_space(false);
    QGraphicsView::focusOutEvent(event);
}

void ZoomView::contextMenuEvent(QContextMenuEvent* event) {
    // The mouse's comes with the press, when it may yet become a pan.
    if (event->reason() != QContextMenuEvent::Mouse) {
        Q_EMIT menu_requested(event->globalPos());
    }
}

void ZoomView::resizeEvent(QResizeEvent* event) {
    QGraphicsView::resizeEvent(event);
    if (keeps_fitting_) {
        fit_all();
    }
}

void ZoomView::fit_into(QRect room) {
    const QRectF items = scene()->itemsBoundingRect();
    const QRectF all = items.adjusted(-16, -8, 16, 8);
    const double fitting = std::min(room.width() / all.width(), room.height() / all.height());
    const double scale = items.isEmpty() ? 1 : std::clamp(fitting, min_zoom, max_fitted_zoom);
    setTransform(QTransform::fromScale(scale, scale));
    centerOn(all.center() + QPointF(viewport()->rect().center() - room.center()) / scale);
}

void ZoomView::hold_space(bool held) {
    space_is_held_ = held;
    viewport()->setCursor(held ? Qt::OpenHandCursor : Qt::ArrowCursor);
}

}  // namespace tidemark::ui
