#pragma once

#include <QGraphicsItem>
#include <cstddef>
#include <string>

#include "ui/canvas/routing.h"

namespace tidemark::ui {

/// One of a node's sources.
struct Wire {
    std::string source;
    std::string reader;
    /// Its place among the reader's sources.
    std::size_t place = 0;
};

/// Draws a wire, with the shape that flows along it.
class WireItem final : public QGraphicsItem {
public:
    WireItem(Wire wire, QString label);

    const Wire& wire() const { return wire_; }
    const QString& label() const { return label_; }
    void set_label(QString label);
    const Route& route() const { return route_; }
    void set_route(Route route);

    QRectF boundingRect() const override;
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    Wire wire_;
    QString label_;
    Route route_;
    QRectF label_rect_;
};

}  // namespace tidemark::ui
