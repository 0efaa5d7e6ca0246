#include "ui/canvas/tint.h"

#include <cmath>

#include "ui/document/analyzer.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

TintScale::TintScale(Tint tint, const Analyzer& analyzer) : tint_(tint) {
    if (tint == Tint::memory && analyzer.forecast() != nullptr) {
        for (const auto& [path, cost] : analyzer.forecast()->costs) {
            figures_[path] = static_cast<double>(cost.bytes);
        }
    } else if (tint == Tint::time) {
        figures_ = with_enclosing(analyzer.run_findings().block_milliseconds);
    } else if (tint == Tint::gradient) {
        figures_ = with_enclosing(analyzer.run_findings().gradient_squares);
        for (auto& [path, figure] : figures_) {
            figure = std::sqrt(figure);
        }
    }
}

double TintScale::figure(std::string_view path) const {
    const auto found = figures_.find(path);
    return found == figures_.end() || !std::isfinite(found->second) ? 0 : found->second;
}

double TintScale::strength(double figure, double max) const {
    constexpr double decades = 3;
    return tint_ == Tint::gradient ? std::max(0.0, 1 + std::log10(figure / max) / decades)
                                   : figure / max;
}

QString TintScale::text(double figure) const {
    if (tint_ == Tint::memory) {
        return qt(format_bytes(static_cast<Bytes>(figure)));
    }
    return tint_ == Tint::time ? QObject::tr("%1 ms").arg(figure, 0, 'f', 2)
                               : QObject::tr("|g| %1").arg(figure, 0, 'g', 2);
}

QString TintScale::legend() const {
    const QString waiting = figures_.empty() ? QObject::tr(". Train to measure it.") : QString();
    switch (tint_) {
    case Tint::memory:
        return QObject::tr("Tint: memory held at the predicted peak");
    case Tint::time:
        return QObject::tr("Tint: measured time in a step") + waiting;
    case Tint::gradient:
        return QObject::tr("Tint: measured length of the weights' gradient, on a log scale") +
               waiting;
    case Tint::none:
        break;
    }
    return {};
}

}  // namespace tidemark::ui
