#pragma once

#include "engine/ir/tensor.h"
#include "engine/model/image_settings.h"

namespace tidemark {

/// Along the last axes, with a filter that widens as it shrinks, as Pillow's and PyTorch's
/// antialiased ones do.
Tensor resize(Tensor image, const Shape& size, Interpolation filter = Interpolation::bilinear);

/// Whether every value is a multiple of 1/255, from 0 to 1.
bool holds_bytes(const Tensor& image);
/// For such an image of [C, H, W], in the fixed-point arithmetic of Pillow, which timm uses, or of
/// torchvision, which transformers does.
Tensor resize_bytes(const Tensor& image, const Shape& size, Interpolation filter, Resizer resizer);

}  // namespace tidemark
