#pragma once

#include <QTreeWidget>

namespace tidemark {
struct Preset;
}

namespace tidemark::ui {

/// The catalogue by kind, then the examples. It tracks a drag itself rather than through QDrag, so
/// that the canvas can show the real card under the cursor, the same on every platform.
class BlockList : public QTreeWidget {
    Q_OBJECT

public:
    BlockList();

    /// Shows only the entries that match, and makes the first of them current.
    void filter(const QString& text);
    void choose_current();
    /// By the id of its node, which for a plain block is its type. Null if there is none.
    QTreeWidgetItem* item_for(const QString& id) const;

signals:
    /// Points are on the screen.
    void dragged(const tidemark::Preset& preset, QPoint global);
    void dropped(const tidemark::Preset& preset, QPoint global);
    void drag_ended();
    void block_chosen(const tidemark::Preset& preset);
    void example_chosen(const QString& name);

protected:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    QTreeWidgetItem* section(const QString& title);
    void paint_swatches();
    void end_drag();

    const Preset* held_ = nullptr;
    QPoint pressed_at_;
    bool dragging_ = false;
};

/// The list under a search box.
QWidget* with_search_box(BlockList* list);

}  // namespace tidemark::ui
