#include "ui/canvas/canvas.h"

#include <QGuiApplication>
#include <QMouseEvent>
#include <QScrollBar>
#include <algorithm>
#include <cmath>

#include "ui/canvas/commands.h"
#include "ui/document/document.h"
#include "ui/document/layout.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

constexpr double least_zoom = 0.05;
constexpr double most_zoom = 3;
constexpr double most_fitted_zoom = 1.25;
/// How near to a port a press must be, in pixels on the screen.
constexpr double port_reach = 9;

}  // namespace

Canvas::Canvas(Document& document, const Analyzer& analyzer)
    : document_(document), scene_(document, analyzer) {
    setScene(&scene_);
    setAccessibleName(tr("Canvas"));
    setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    setFrameShape(NoFrame);
    setDragMode(RubberBandDrag);
    setViewportUpdateMode(FullViewportUpdate);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSceneRect(-2e8, -2e8, 4e8, 4e8);  // panning should meet no edge
    connect(&document_, &Document::scope_changed, this, [this] {
        wire_drag_.reset();
        fit();
    });
    connect(&document_, &Document::changed, this, [this] {
        wire_drag_.reset();  // its blocks may be gone
        viewport()->update();
    });
    connect(&document_, &Document::selection_changed, this, &Canvas::reveal_selection);
}

Canvas::~Canvas() {
    setScene(nullptr);
}

void Canvas::fit() {
    const QRectF all = scene_.itemsBoundingRect().adjusted(-16, -8, 16, 8);
    const double fitting =
        std::min(viewport()->width() / all.width(), viewport()->height() / all.height());
    const double scale =
        scene_.blocks().empty() ? 1 : std::clamp(fitting, least_zoom, most_fitted_zoom);
    setTransform(QTransform::fromScale(scale, scale));
    centerOn(all.center());
    keeps_fitting_ = true;
}

void Canvas::zoom_by(double factor) {
    const double allowed = std::clamp(zoom() * factor, least_zoom, most_zoom) / zoom();
    scale(allowed, allowed);
    keeps_fitting_ = false;
}

void Canvas::delete_selected() {
    commands::delete_selected(document_, scene_);
}

void Canvas::preview_block(const Preset& preset, QPoint global) {
    if (!preview_) {
        preview_ = std::make_unique<BlockItem>("");
        preview_->set_card(card_for(preset.node));
        preview_->setOpacity(0.7);
        preview_->setZValue(3);
        scene_.addItem(preview_.get());
    }
    const auto position = position_under(preset, global);
    preview_->setVisible(position.has_value());
    preview_->setPos(position.value_or(QPointF()));
}

void Canvas::drop_block(const Preset& preset, QPoint global) {
    end_preview();
    if (const auto position = position_under(preset, global)) {
        keeps_fitting_ = false;
        commands::add_block(document_, preset, *position);
        setFocus();
    }
}

void Canvas::end_preview() {
    preview_.reset();
}

void Canvas::append_block(const Preset& preset) {
    const QRectF taken = scene_.itemsBoundingRect();
    const QPointF free_spot = scene_.blocks().empty()
                                  ? mapToScene(viewport()->width() / 2, 30)
                                  : taken.topRight() + QPointF(card_size.width() * 0.7, 0);
    commands::append_block(document_, scene_, preset, free_spot);
}

void Canvas::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::MiddleButton || event->button() == Qt::RightButton) {
        pan_from_ = event->pos();
        return;
    }
    wire_drag_ =
        WireDrag::start(scene_, mapToScene(event->pos()), std::min(port_reach / zoom(), 14.0));
    if (!wire_drag_) {
        QGraphicsView::mousePressEvent(event);
    }
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
    if (pan_from_) {
        pan_by(event->pos() - *pan_from_);
        pan_from_ = event->pos();
    } else if (wire_drag_) {
        wire_drag_->move_to(mapToScene(event->pos()), document_.list());
    } else {
        QGraphicsView::mouseMoveEvent(event);
        if (scene_.mouseGrabberItem() != nullptr) {
            scene_.route_wires();
        }
    }
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
    if (pan_from_) {
        pan_from_.reset();
    } else if (const auto drag = std::move(wire_drag_)) {
        drag->drop(document_);
    } else {
        QGraphicsView::mouseReleaseEvent(event);
        commands::commit_positions(document_, scene_);
    }
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
    const auto* item = dynamic_cast<BlockItem*>(itemAt(event->pos()));
    const Node* node = item == nullptr ? nullptr : document_.list().find(item->id());
    if (node != nullptr && !node->lists.empty() && event->button() == Qt::LeftButton) {
        enter(node->id);
    } else {
        mousePressEvent(event);
    }
}

void Canvas::wheelEvent(QWheelEvent* event) {
    const QPoint cursor = event->position().toPoint();
    const QPointF under_cursor = mapToScene(cursor);
    zoom_by(std::pow(1.15, event->angleDelta().y() / 120.0));
    pan_by(cursor - mapFromScene(under_cursor) + QPoint(event->angleDelta().x() / 2, 0));
}

void Canvas::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape && wire_drag_) {
        wire_drag_.reset();
    } else if (event->key() == Qt::Key_Escape && !document_.scope().empty()) {
        document_.enter({document_.scope().begin(), document_.scope().end() - 1});
    } else if (event->key() == Qt::Key_Return && document_.selection().size() == 1) {
        enter(*document_.selection().begin());
    } else {
        QGraphicsView::keyPressEvent(event);
    }
}

void Canvas::resizeEvent(QResizeEvent* event) {
    QGraphicsView::resizeEvent(event);
    if (keeps_fitting_) {
        fit();
    }
}

void Canvas::drawBackground(QPainter* painter, const QRectF& rect) {
    const Theme& theme = Theme::of(QGuiApplication::palette());
    painter->fillRect(rect, theme.canvas);
    if (scene_.blocks().empty()) {
        painter->save();
        painter->resetTransform();
        painter->setPen(theme.muted);
        painter->drawText(
            viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap,
            tr("Drag an Input here from the palette, then some blocks and an Output.\n"
               "Wire them by dragging from the dot under one block to the next."));
        painter->restore();
    }
}

void Canvas::pan_by(QPoint pixels) {
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() - pixels.x());
    verticalScrollBar()->setValue(verticalScrollBar()->value() - pixels.y());
    keeps_fitting_ = false;
}

std::optional<QPointF> Canvas::position_under(const Preset& preset, QPoint global) const {
    const QPoint local = viewport()->mapFromGlobal(global);
    if (!viewport()->rect().contains(local)) {
        return std::nullopt;
    }
    return mapToScene(local) - QPointF(0, size_of(preset.node).height() / 2);
}

void Canvas::enter(const std::string& id) {
    if (const Node* node = document_.list().find(id); !node->lists.empty()) {
        ListPath inner = document_.scope();
        inner.push_back({id, node->lists.begin()->first});
        document_.enter(inner);
    }
}

void Canvas::reveal_selection() {
    // What the mouse is selecting is in view already, and must not move under it.
    const Selection& selected = document_.selection();
    if (selected.size() == 1 && QGuiApplication::mouseButtons() == Qt::NoButton) {
        if (const BlockItem* item = scene_.block(*selected.begin())) {
            ensureVisible(item->body(), 8, 8);
        }
    }
}

}  // namespace tidemark::ui
