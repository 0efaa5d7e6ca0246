#pragma once

#include <QWidget>

namespace tidemark::ui {

class Document;
class ZoomView;

/// The whole of the open list in a corner of the canvas, with a frame round what is in view. A
/// press or a drag moves the view there.
class Minimap : public QWidget {
    Q_OBJECT

public:
    Minimap(const Document& document, ZoomView& view);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void forget();

    const Document& document_;
    ZoomView& view_;
    /// Drawn once for each edit, so that panning costs only the frame.
    QPixmap picture_;
    QTransform to_minimap_;
};

}  // namespace tidemark::ui
