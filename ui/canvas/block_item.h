#pragma once

#include <QGraphicsItem>
#include <string>

#include "ui/canvas/card.h"

namespace tidemark::ui {

struct Theme;

/// Draws a card. Wires come in at the top and leave at the bottom.
class BlockItem final : public QGraphicsItem {
public:
    explicit BlockItem(std::string id);

    const std::string& id() const { return id_; }
    const Card& card() const { return card_; }
    void set_card(Card card);

    /// These three are in the scene's coordinates.
    QRectF body() const;
    QPointF input_port() const { return pos(); }
    QPointF output_port() const { return pos() + QPointF(0, card_.size.height()); }

    QRectF boundingRect() const override;
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    bool is_pill() const;
    QRectF local_body() const;
    void paint_frame(QPainter& painter, const Theme& theme) const;
    void paint_details(QPainter& painter, const Theme& theme) const;
    void paint_callout(QPainter& painter, const Theme& theme) const;

    std::string id_;
    Card card_;
    QRectF callout_;
};

}  // namespace tidemark::ui
