#pragma once

#include "engine/interop/onnx/import/arrangement.h"
#include "engine/interop/onnx/import/model_builder.h"

namespace tidemark::interop {

// A file may hold channels last, as Keras and transformers do, or split them into heads. Blocks
// keep them first throughout, and one that moves values is added only where their order matters.

/// A tensor of the file that depends on the input.
struct Signal {
    Outlet source;
    Arrangement arrangement;

    /// As the file has it, with the batch.
    const Shape& shape() const { return arrangement.shape; }
    /// Without the batch. Throws an InputError unless that is the first axis.
    Shape sample() const;

    /// Whether the axis is the source's channels, in their order.
    bool has_channels_at(std::size_t axis) const;
    /// The axis of which that is so, or else the one that is likeliest to be channels.
    std::size_t channel_axis() const;
    /// With `y` for its source, which has the same positions. Its channels must be at `axis`.
    Signal with_source(const Outlet& y, std::size_t axis) const;
};

/// A block's output as a tensor of the file, with the batch first and the channels at `axis`.
Signal as_signal(const Outlet& y, std::int64_t batch, std::size_t axis = 1);

// These give the same tensor of the file, from another source if need be.

/// The source has `axis` as its channels.
Signal with_channels_at(ModelBuilder& model, const Signal& x, std::size_t axis);
/// The source has `axis` as its channels, and then the sample's other axes as the file has them.
Signal in_stated_order(ModelBuilder& model, const Signal& x, std::size_t axis = 1);

/// `order` must be a permutation of the axes.
Signal transposed(ModelBuilder& model, const Signal& x, const Shape& order);

}  // namespace tidemark::interop
