#pragma once

#include <QImage>
#include <QString>
#include <vector>

#include "engine/data/source.h"
#include "engine/model/data_spec.h"

namespace tidemark::ui {

struct Theme;

/// One sample, made small enough to keep and to show.
struct Tile {
    /// One for an image or a sequence, several for a volume, and none for a row of numbers.
    std::vector<QImage> slices;
    QString caption;
    /// Its name and, for a row of numbers, those.
    QString detail;
};

/// `mask` is laid over the input if it has a class for each position; class 0 is left clear.
std::vector<QImage> draw_sample(const Tensor& input, const Tensor& mask, const Theme& theme);
/// Slice by slice.
std::vector<QImage> side_by_side(const std::vector<QImage>& left, const std::vector<QImage>& right);

}  // namespace tidemark::ui
