#pragma once

#include <QGraphicsItem>
#include <functional>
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
    /// Puts any callout in the first place whose rectangle in the scene `is_free`, or else hides
    /// it.
    void place_callout(const std::function<bool(const QRectF&)>& is_free);
    /// In the scene; null if there is none on show.
    QRectF callout_rect() const { return callout_.translated(pos()); }
    /// Fills that share of the card, with the text in place of its measured figure.
    void set_fill(double share, const QString& text);
    double fill() const { return fill_; }

    /// These three are in the scene's coordinates.
    QRectF body() const;
    QPointF input_port() const { return pos(); }
    QPointF output_port() const { return pos() + QPointF(0, card_.size.height()); }

    /// Of the card's `branches` and `fixes`, likewise.
    QRectF branch_rect(qsizetype index) const { return local_branch(index).translated(pos()); }
    QRectF fix_rect(qsizetype index) const { return local_fix(index).translated(pos()); }

    /// Far out, only its title is drawn.
    static bool shows_details(double zoom);

    QRectF boundingRect() const override;
    QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    bool is_pill() const;
    QRectF local_body() const;
    QRectF local_branch(qsizetype index) const;
    QRectF local_fix(qsizetype index) const;
    QColor ground(const Theme& theme) const;
    QColor edge(const Theme& theme) const;
    void paint_title(QPainter& painter, const Theme& theme, double zoom) const;
    void paint_frame(QPainter& painter, const Theme& theme) const;
    void paint_details(QPainter& painter, const Theme& theme) const;
    void paint_callout(QPainter& painter, const Theme& theme) const;

    std::string id_;
    Card card_;
    QRectF callout_;
    double fill_ = 0;
    QString fill_text_;
};

}  // namespace tidemark::ui
