#include "ui/canvas/scene_image.h"

#include <QApplication>
#include <QBuffer>
#include <QFileInfo>
#include <QPainter>
#include <QSvgGenerator>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

void render_scene(QGraphicsScene& scene, const QRectF& area, QPaintDevice& device) {
    QPainter painter(&device);
    const QRectF all(0, 0, device.width(), device.height());
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    painter.fillRect(all, Theme::of(QApplication::palette()).canvas);
    scene.render(&painter, all, area);
}

}  // namespace

void save_image(QGraphicsScene& scene, const QString& file) {
    const QString suffix = QFileInfo(file).suffix().toLower();
    const QRectF area = scene.itemsBoundingRect().adjusted(-24, -24, 24, 24);
    QBuffer bytes;
    if (suffix == "svg") {
        QSvgGenerator svg;
        svg.setOutputDevice(&bytes);
        svg.setSize(area.size().toSize());
        svg.setViewBox(QRect({}, svg.size()));
        render_scene(scene, area, svg);
    } else if (suffix == "png") {
        constexpr double max_pixels = 64e6;
        constexpr double longest_side = 32'000;
        const double scale = std::min({2.0, std::sqrt(max_pixels / area.width() / area.height()),
                                       longest_side / std::max(area.width(), area.height())});
        QImage image((area.size() * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
        render_scene(scene, area, image);
        if (!image.save(&bytes, "png")) {
            throw std::runtime_error("cannot draw the image");
        }
    } else {
        reject("{}: the canvas is saved as .png or .svg", file.toStdString());
    }
    write_file_atomically(to_path(file), bytes.data().toStdString());
}

}  // namespace tidemark::ui
