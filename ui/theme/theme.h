#pragma once

#include <QColor>
#include <QPalette>
#include <array>

#include "engine/blocks/block.h"

namespace tidemark::ui {

struct Theme {
    static const Theme& light();
    static const Theme& dark();
    /// The one that suits a palette, ours or the system's.
    static const Theme& of(const QPalette& palette);

    /// Restyles the whole application.
    void apply() const;
    /// A muted hue, and never red or amber, which mean problems.
    QColor color_of(BlockKind kind) const;

    /// A card's ground with some of the accent in it, from 0 to 1. Text stays legible on all of it.
    QColor tinted(double strength) const;

    /// For the classes of a mask, or curves beyond `series`. Neighbours are far apart, and none is
    /// red or amber.
    QColor nth_color(std::int64_t number) const;
    /// Of a class in a mask, where 0 is the background.
    QColor mask_color(std::int64_t label) const { return label == 0 ? wire : nth_color(label); }

    bool is_dark = false;
    QColor window;
    QColor canvas;
    QColor card;
    QColor border;
    QColor wire;
    QColor text;
    QColor muted;
    QColor accent;
    QColor error;
    QColor warning;
    /// For a chart's curves, the most important first.
    std::array<QColor, 3> series;
};

}  // namespace tidemark::ui
