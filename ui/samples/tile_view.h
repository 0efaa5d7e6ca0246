#pragma once

#include <QListWidget>
#include <QSlider>

#include "ui/samples/tile.h"

namespace tidemark::ui {

/// Samples as captioned images, with a slider through the slices of volumes; or as lines of text.
class TileView : public QWidget {
    Q_OBJECT

public:
    explicit TileView(const QString& name);

    void set_tiles(std::vector<Tile> tiles);
    const std::vector<Tile>& tiles() const { return tiles_; }

private:
    void show_slices();

    std::vector<Tile> tiles_;
    QListWidget* list_;
    QSlider* slider_;
};

}  // namespace tidemark::ui
