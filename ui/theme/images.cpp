#include "ui/theme/images.h"

#include <algorithm>
#include <cmath>

namespace tidemark::ui {

QImage grey_image(std::span<const float> values, std::int64_t width) {
    const auto [min, max] = std::ranges::minmax(values);
    return grey_image(values, width, min, max);
}

QImage grey_image(std::span<const float> values, std::int64_t width, float black, float white) {
    QImage image(static_cast<int>(width), static_cast<int>(std::ssize(values) / width),
                 QImage::Format_Grayscale8);
    for (int row = 0; row < image.height(); ++row) {
        std::ranges::transform(
            values.subspan(row * width, width), image.scanLine(row), [=](float value) {
                const float level = (value - black) / (white - black);
                return static_cast<uchar>(std::isfinite(level) ? std::lround(255 * level) : 0);
            });
    }
    return image;
}

}  // namespace tidemark::ui
