#include "ui/theme/icons.h"

#include <QFile>
#include <QGuiApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>
#include <functional>
#include <utility>

namespace tidemark::ui {
namespace {

/// Paints on demand, so it is sharp at any scale and follows the theme.
class PaintedIcon final : public QIconEngine {
public:
    using Paint = std::function<void(QPainter&, const QRectF&, QIcon::Mode)>;

    explicit PaintedIcon(Paint paint) : paint_(std::move(paint)) {}

    QIconEngine* clone() const override { return new PaintedIcon(paint_); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode,
               QIcon::State /*state*/) override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        paint_(*painter, rect, mode);
        painter->restore();
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap picture(size);
        picture.fill(Qt::transparent);
        QPainter painter(&picture);
        paint(&painter, picture.rect(), mode, state);
        return picture;
    }

private:
    Paint paint_;
};

}  // namespace

QIcon icon(const QString& name) {
    QFile file(":/icons/" + name + ".svg");
    const QByteArray svg = file.open(QFile::ReadOnly) ? file.readAll() : QByteArray();
    return QIcon(new PaintedIcon([svg](QPainter& painter, const QRectF& rect, QIcon::Mode mode) {
        const QColor ink = QGuiApplication::palette().color(
            mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active, QPalette::WindowText);
        QSvgRenderer(QByteArray(svg).replace("currentColor", ink.name().toLatin1()))
            .render(&painter, rect);
    }));
}

QIcon swatch(const QColor& color) {
    return QIcon(new PaintedIcon([color](QPainter& painter, const QRectF& rect, QIcon::Mode) {
        const double inset = rect.width() / 5;
        painter.setPen(Qt::NoPen);
        painter.setBrush(color);
        painter.drawRoundedRect(rect.adjusted(inset, inset, -inset, -inset), inset, inset);
    }));
}

}  // namespace tidemark::ui
