#include "ui/theme/pictures.h"

#include <algorithm>
#include <cmath>

namespace tidemark::ui {

QImage grey_picture(std::span<const float> values, std::int64_t width) {
    const auto [least, most] = std::ranges::minmax(values);
    return grey_picture(values, width, least, most);
}

QImage grey_picture(std::span<const float> values, std::int64_t width, float black, float white) {
    QImage picture(static_cast<int>(width), static_cast<int>(std::ssize(values) / width),
                   QImage::Format_Grayscale8);
    for (int row = 0; row < picture.height(); ++row) {
        std::ranges::transform(
            values.subspan(row * width, width), picture.scanLine(row), [=](float value) {
                const float level = (value - black) / (white - black);
                return static_cast<uchar>(std::isfinite(level) ? std::lround(255 * level) : 0);
            });
    }
    return picture;
}

}  // namespace tidemark::ui
