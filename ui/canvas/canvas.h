#pragma once

#include <QGraphicsView>
#include <memory>
#include <optional>

#include "engine/blocks/presets.h"
#include "ui/canvas/graph_scene.h"
#include "ui/canvas/wire_drag.h"

namespace tidemark::ui {

/// The view of the open list, and the gestures on it.
class Canvas : public QGraphicsView {
    Q_OBJECT

public:
    Canvas(Document& document, const Analyzer& analyzer);
    ~Canvas() override;

    const GraphScene& graph() const { return scene_; }

    /// Shows everything, and keeps doing so as the window is resized, until the user takes over.
    void fit();
    void zoom_by(double factor);
    void delete_selected();

    /// For a block that is being dragged from the palette. Points are on the screen.
    void preview_block(const Preset& preset, QPoint global);
    void drop_block(const Preset& preset, QPoint global);
    void end_preview();
    /// For a block that was chosen without dragging.
    void append_block(const Preset& preset);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void drawBackground(QPainter* painter, const QRectF& rect) override;

private:
    double zoom() const { return transform().m11(); }
    void pan_by(QPoint pixels);
    /// Where a block lies when it is centred on a point of the screen; empty off the canvas.
    std::optional<QPointF> position_under(const Preset& preset, QPoint global) const;
    void enter(const std::string& id);
    void reveal_selection();

    Document& document_;
    GraphScene scene_;
    std::unique_ptr<WireDrag> wire_drag_;
    std::unique_ptr<BlockItem> preview_;
    std::optional<QPoint> pan_from_;
    bool keeps_fitting_ = true;
};

}  // namespace tidemark::ui
