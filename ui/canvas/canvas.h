#pragma once

#include <memory>

#include "engine/blocks/presets.h"
#include "ui/canvas/commands.h"
#include "ui/canvas/graph_scene.h"
#include "ui/canvas/wire_drag.h"
#include "ui/canvas/zoom_view.h"

namespace tidemark::ui {

class Library;
class Minimap;

/// The view of the open list, and the gestures on it.
class Canvas : public ZoomView {
    Q_OBJECT

public:
    Canvas(Document& document, const Analyzer& analyzer, const Library& library);
    ~Canvas() override;

    GraphScene& graph() { return scene_; }
    void show_minimap(bool shown);

    /// The point of the scene under the mouse if that is over the canvas, or else a free one.
    QPointF cursor_point() const;
    /// Lays a text field over the selection.
    void ask(const QString& name, const QString& text,
             const std::function<void(const QString&)>& accept);

    /// For a block that is being dragged from the palette. Points are on the screen.
    void preview_block(const Preset& preset, QPoint global);
    void drop_block(const Preset& preset, QPoint global);
    void end_preview();
    /// For a block that was chosen without dragging.
    void append_block(const Preset& preset);
    /// Searches the library at the cursor, for a block to go after the selected one.
    void pick_block();

protected:
    bool event(QEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void drawBackground(QPainter* painter, const QRectF& rect) override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;
    QRect covered_rect() const override;

private:
    QPointF free_point() const;
    void pick_block_for(const commands::Placement& placement);
    bool press_fix(QPointF point);
    /// The wire that the one block being moved would go into.
    std::optional<Wire> wire_under_moved_block() const;
    void enter(const Node& node, const std::string& list);
    void edit_in_place();
    void press_arrow(QPoint direction, Qt::KeyboardModifiers modifiers);
    void reveal_selection();

    Document& document_;
    const Analyzer& analyzer_;
    const Library& library_;
    GraphScene scene_;
    Minimap* minimap_;
    std::unique_ptr<WireDrag> wire_drag_;
    std::unique_ptr<BlockItem> preview_;
    bool is_moving_blocks_ = false;
    /// Where the arrow keys go on from.
    std::string current_;
};

}  // namespace tidemark::ui
