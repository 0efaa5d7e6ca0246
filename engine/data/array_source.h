#pragma once

#include <optional>

#include "engine/data/array.h"
#include "engine/data/source.h"

namespace tidemark {

/// Inputs, and perhaps their targets.
struct ArrayPair {
    Array x;
    std::optional<Array> y;
};

/// A source on the pairs that are there, which must have a target for each input. Unless `channels`
/// is given, the shapes say where the channels are. `input` is the model's, if it states one.
Source array_source(std::string format, BySplit<std::optional<ArrayPair>> pairs,
                    std::optional<ChannelAxis> channels, const Shape& input = {});

}  // namespace tidemark
