#pragma once

#include <QGraphicsView>
#include <optional>

namespace tidemark::ui {

/// A view without edges. The wheel zooms at the cursor; the middle or right button pans, and so
/// does the left one with Space.
class ZoomView : public QGraphicsView {
    Q_OBJECT

public:
    ZoomView();

    double zoom() const { return transform().m11(); }
    void zoom_by(double factor);
    void pan_by(QPoint pixels);
    void look_at(QPointF point);
    QRectF visible_rect() const;

    /// Shows everything, and keeps doing so as the window is resized, until the user takes over.
    void fit();
    void stop_fitting() { keeps_fitting_ = false; }

    /// Fits everything, until restore_view() or the next fit().
    void set_view_aside();
    void restore_view();

signals:
    /// The right button was let go without panning, or the menu key pressed.
    void menu_requested(QPoint global);

protected:
    /// Each returns whether the event was for panning.
    bool starts_pan(const QMouseEvent& event);
    bool continues_pan(const QMouseEvent& event);
    bool ends_pan(const QMouseEvent& event);

    /// A corner of the view that fit() keeps items out of.
    virtual QRect covered_rect() const = 0;

    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void keyReleaseEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void fit_all();
    void fit_into(QRect room);
    void hold_space(bool held);

    std::optional<QPoint> pan_from_;
    int panned_pixels_ = 0;
    bool space_is_held_ = false;
    bool keeps_fitting_ = true;
    /// Its zoom and its centre, unless it was fitted.
    std::optional<std::pair<double, QPointF>> view_aside_;
};

}  // namespace tidemark::ui
