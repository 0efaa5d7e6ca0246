#pragma once

#include <QTreeWidget>

#include "ui/palette/library.h"

namespace tidemark::ui {

/// The library by section, then the examples. It tracks a drag itself rather than through QDrag, so
/// that the canvas can show the real card under the cursor, the same on every platform.
class BlockList : public QTreeWidget {
    Q_OBJECT

public:
    explicit BlockList(Library& library);

    /// Shows only the entries that match, and makes the best of them current.
    void filter(const QString& text);
    void choose_current();
    /// Null if there is none.
    QTreeWidgetItem* item_for(const QString& title) const;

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
    void contextMenuEvent(QContextMenuEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    QTreeWidgetItem* section(const QString& title);
    const Preset* preset_of(const QTreeWidgetItem* item) const;
    void fill();
    void end_drag();

    Library& library_;
    const Preset* held_ = nullptr;
    QPoint pressed_at_;
    bool dragging_ = false;
};

/// The list under a search box.
QWidget* with_search_box(BlockList* list);

}  // namespace tidemark::ui
