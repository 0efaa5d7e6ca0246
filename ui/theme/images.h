#pragma once

#include <QImage>
#include <span>

namespace tidemark::ui {

/// Rows of numbers, from the least in black to the most in white.
QImage grey_image(std::span<const float> values, std::int64_t width);
QImage grey_image(std::span<const float> values, std::int64_t width, float black, float white);

}  // namespace tidemark::ui
