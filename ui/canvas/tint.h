#pragma once

#include <QString>

#include "engine/runtime/reports.h"

namespace tidemark::ui {

class Analyzer;

enum class Tint { none, memory, time, gradient };

/// The figure that cards are coloured by, for each block with those inside it.
class TintScale {
public:
    TintScale(Tint tint, const Analyzer& analyzer);

    /// 0 where there is none.
    double figure(std::string_view path) const;
    /// From 0 to 1, among blocks whose largest figure is `max`.
    double strength(double figure, double max) const;
    QString text(double figure) const;
    /// What the colours mean, or why there are none.
    QString legend() const;

private:
    Tint tint_;
    PerBlock figures_;
};

}  // namespace tidemark::ui
