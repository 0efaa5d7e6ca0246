#include "ui/samples/tile.h"

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "ui/theme/images.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

constexpr int tile_side = 128;
constexpr std::int64_t max_slices = 48;

QImage colour_image(std::span<const float> planes, std::int64_t width, std::int64_t height) {
    const QImage stacked = grey_image(planes, width);
    QImage image(static_cast<int>(width), static_cast<int>(height), QImage::Format_RGB32);
    for (int y = 0; y < image.height(); ++y) {
        for (int x = 0; x < image.width(); ++x) {
            const auto level = [&](int plane) {
                return stacked.constScanLine(plane * image.height() + y)[x];
            };
            image.setPixel(x, y, qRgb(level(0), level(1), level(2)));
        }
    }
    return image;
}

void overlay(QImage& image, std::span<const float> mask, const Theme& theme) {
    QImage classes(image.size(), QImage::Format_ARGB32);
    classes.fill(Qt::transparent);
    for (int place = 0; place < std::ssize(mask); ++place) {
        if (mask[place] > 0) {
            QColor color = theme.nth_color(static_cast<std::int64_t>(mask[place]));
            color.setAlpha(150);
            classes.setPixelColor(place % image.width(), place / image.width(), color);
        }
    }
    image.convertTo(QImage::Format_RGB32);
    QPainter(&image).drawImage(0, 0, classes);
}

QImage draw_sequence(const Tensor& input, const Theme& theme) {
    QImage image(tile_side, tile_side, QImage::Format_RGB32);
    image.fill(theme.card);
    QPainter painter(&image);
    const auto [min, max] = std::ranges::minmax(input.floats());
    const std::int64_t length = input.shape().back();
    for (std::int64_t channel = 0; channel < std::min<std::int64_t>(input.shape().front(), 8);
         ++channel) {
        QPolygonF line;
        for (const float value : input.floats().subspan(channel * length, length)) {
            const double height = max > min ? (value - min) / (max - min) : 0.5;
            line << QPointF(static_cast<double>(line.size()) / static_cast<double>(length),
                            0.95 - 0.9 * height) *
                        tile_side;
        }
        painter.setPen(theme.nth_color(channel));
        painter.drawPolyline(line);
    }
    return image;
}

}  // namespace

std::vector<QImage> draw_sample(const Tensor& input, const Tensor& mask, const Theme& theme) {
    const Shape& shape = input.shape();
    if (shape.size() < 3) {
        return shape.size() == 2 ? std::vector{draw_sequence(input, theme)} : std::vector<QImage>{};
    }
    const std::int64_t width = shape.back();
    const std::int64_t area = width * shape[shape.size() - 2];
    const std::int64_t depth = shape.size() == 4 ? shape[1] : 1;
    const std::int64_t count = std::min(depth, max_slices);
    const auto [black, white] = std::ranges::minmax(input.floats().first(depth * area));
    std::vector<QImage> slices;
    for (std::int64_t slice = 0; slice < count; ++slice) {
        const std::int64_t start = (2 * slice + 1) * depth / (2 * count) * area;
        QImage image = shape.size() == 3 && shape[0] == 3
                           ? colour_image(input.floats(), width, area / width)
                           : grey_image(input.floats().subspan(start, area), width, black, white);
        if (mask.shape() == without_batch(shape)) {
            overlay(image, mask.floats().subspan(start, area), theme);
        }
        const bool shrinks = std::max(image.width(), image.height()) > tile_side;
        slices.push_back(image.scaled(tile_side, tile_side, Qt::KeepAspectRatio,
                                      shrinks ? Qt::SmoothTransformation : Qt::FastTransformation));
    }
    return slices;
}

std::vector<QImage> side_by_side(const std::vector<QImage>& left,
                                 const std::vector<QImage>& right) {
    std::vector<QImage> pairs;
    for (std::size_t slice = 0; slice < std::min(left.size(), right.size()); ++slice) {
        QImage& pair = pairs.emplace_back(left[slice].width() + 2 + right[slice].width(),
                                          left[slice].height(), QImage::Format_ARGB32);
        pair.fill(Qt::transparent);
        QPainter painter(&pair);
        painter.drawImage(0, 0, left[slice]);
        painter.drawImage(left[slice].width() + 2, 0, right[slice]);
    }
    return pairs;
}

}  // namespace tidemark::ui
