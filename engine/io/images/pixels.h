#pragma once

#include "engine/io/images/raster.h"
#include "engine/model/image_settings.h"

namespace tidemark {

/// An image as an input: scaled by its depth, laid on the background, and with one channel if every
/// pixel is grey. Throws an InputError if nothing of it would show on that background.
Tensor flattened(Raster image, Background background);
/// The same as red, green, blue and alpha, if it is grey or colour at all.
Tensor with_alpha(Raster image);

/// Whether an image is a drawing on a transparent ground that hardly shows on this background.
bool is_lost_on(Raster image, Background background);

/// Brings an image to a size as `crop` and `interpolation` say. `full_size` is a Raster's.
Tensor framed(Tensor image, const Shape& full_size, const Shape& size,
              const ImageSettings& settings);

}  // namespace tidemark
