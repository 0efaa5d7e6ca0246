#pragma once

#include "engine/backends/cpu/simd/walk.h"

namespace tidemark::cpu {

// Winograd's minimal filtering, as Lavin and Gray (2016) apply it to networks, over the height and
// the width. A 6x6 patch of the source gives 4x4 outputs of a 3x3 filter, or 2x2 of a 5x5, for 36
// products. Both are evaluated at 0, at plus and minus each of two points, and at infinity.

constexpr Index patch_size = 6;
constexpr Index frequencies = patch_size * patch_size;
/// Exact in binary and nearly reciprocal, which loses fewer digits than 1 and 2 would.
constexpr float near_point = 0.625f;
constexpr float far_point = 1.5f;

constexpr Index tile_size(const Walk& walk) {
    return patch_size + 1 - walk.width.taps;
}

/// A run of tiles, counted over the samples, the depth, the height and the width; and their
/// spectra, which are [frequency along the width][frequency along the height][tile][channel].
struct Tiles {
    const Walk* walk = nullptr;
    Index first = 0;
    Index count = 0;
    Index channels = 0;
    float* tensor = nullptr;
    float* spectra = nullptr;
    Index frequency_stride = 0;
    Index tile_stride = 0;
    /// For the outputs, as in a Product.
    const float* bias = nullptr;
    const float* addend = nullptr;
    /// From one position of the tensor to the next, if `channels` are only some of its own.
    Index position_stride = channels;
};

/// From the source to spectra. Each tap along the depth adds as many channels again, and up to a
/// vector beyond the last may be written.
void transform_source(const Tiles& task);

/// From spectra, which have room for whole vectors, to the outputs.
void transform_outputs(const Tiles& task);

/// The transpose of that: from the outputs' gradient to spectra.
void transform_gradient(const Tiles& task);

/// Rows of square filters, with a channel in each column, and their spectra, which have room for
/// whole vectors.
struct Filters {
    /// Along one axis: 3 or 5.
    Index taps = 3;
    Index rows = 0;
    Index columns = 0;
    float* filters = nullptr;
    Index tap_stride = 0;
    Index row_stride = 0;
    float* spectra = nullptr;
    Index frequency_stride = 0;
    Index spectrum_row_stride = 0;
    /// For a gradient: whether it is added to the filters.
    bool adds = false;
};

/// It only reads the filters.
void transform_filters(const Filters& task);

/// The transpose of that: from the spectra's gradient to the filters'.
void transform_filter_gradients(const Filters& task);

}  // namespace tidemark::cpu
