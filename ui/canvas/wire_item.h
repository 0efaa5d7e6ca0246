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

    bool operator==(const Wire&) const = default;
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
    /// While a block that would go into it is held over it.
    void set_highlighted(bool highlighted);

    QRectF boundingRect() const override;
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    void place_label();

    Wire wire_;
    QString label_;
    Route route_;
    QRectF label_rect_;
    bool highlighted_ = false;
};

}  // namespace tidemark::ui
