#include "ui/charts/log_ticker.h"

#include <cmath>

namespace tidemark::ui {

QVector<double> LogTicker::createTickVector(double step, const QCPRange& range) {
    const double decades = is_logarithmic_ ? std::log10(range.upper / range.lower) : 0;
    if (decades < 0.8) {
        return QCPAxisTicker::createTickVector(step, range);
    }
    const int stride = static_cast<int>(std::ceil(decades / 6));
    const QVector<double> mantissas = decades < 2 ? QVector<double>{1, 2, 5} : QVector<double>{1};
    QVector<double> ticks;
    for (auto power = static_cast<int>(std::floor(std::log10(range.lower)));
         std::pow(10, power) <= range.upper; power += stride) {
        for (const double mantissa : mantissas) {
            ticks << mantissa * std::pow(10, power);
        }
    }
    return ticks;
}

}  // namespace tidemark::ui
