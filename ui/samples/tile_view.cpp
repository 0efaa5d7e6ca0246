#include "ui/samples/tile_view.h"

#include <QHBoxLayout>

#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

TileView::TileView(const QString& name)
    : list_(new QListWidget), slider_(new QSlider(Qt::Vertical)) {
    setObjectName(name);
    list_->setObjectName("tiles");
    list_->setAccessibleName(name);
    list_->setFont(pixel_font(11));
    list_->setSelectionMode(QAbstractItemView::NoSelection);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    slider_->setObjectName("slice");
    slider_->setAccessibleName(tr("Slice"));
    slider_->setToolTip(tr("The slice of each volume"));
    slider_->setRange(0, 99);
    slider_->setValue(50);
    slider_->hide();
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(slider_);
    layout->addWidget(list_);
    connect(slider_, &QSlider::valueChanged, this, &TileView::show_slices);
}

void TileView::set_tiles(std::vector<Tile> tiles) {
    tiles_ = std::move(tiles);
    const int height = tiles_.size() > 24 ? 84 : 128;
    const bool has_images = !tiles_.empty() && !tiles_.front().slices.empty();
    const QSize size = has_images ? tiles_.front().slices.front().size().scaled(
                                        2 * height + 2, height, Qt::KeepAspectRatio)
                                  : QSize();
    list_->clear();
    list_->setViewMode(has_images ? QListView::IconMode : QListView::ListMode);
    list_->setMovement(QListView::Static);
    list_->setResizeMode(QListView::Adjust);
    list_->setIconSize(size);
    list_->setWordWrap(has_images);
    list_->setGridSize(has_images ? QSize(std::max(size.width(), height) + 20, size.height() + 36)
                                  : QSize());
    for (const Tile& tile : tiles_) {
        auto* item = new QListWidgetItem(
            has_images ? tile.caption : tile.caption + "  ←  " + tile.detail, list_);
        item->setToolTip(tooltip(tile.caption + "\n" + tile.detail));
    }
    slider_->setVisible(
        std::ranges::any_of(tiles_, [](const Tile& tile) { return tile.slices.size() > 1; }));
    show_slices();
}

void TileView::show_slices() {
    for (int row = 0; row < list_->count(); ++row) {
        if (const std::vector<QImage>& slices = tiles_[row].slices; !slices.empty()) {
            list_->item(row)->setIcon(
                QPixmap::fromImage(slices[slices.size() * slider_->value() / 100]));
        }
    }
}

}  // namespace tidemark::ui
