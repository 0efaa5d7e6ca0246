#pragma once

#include <optional>

#include "engine/data/source.h"
#include "engine/io/arrays/array.h"

namespace tidemark {

/// Inputs, and perhaps their targets.
struct ArrayPair {
    Array x;
    std::optional<Array> y;
};

/// A source on the pairs that are there, which must have a target for each input. What the settings
/// leave open, the first pair's shapes and type decide for all.
Source array_source(std::string format, BySplit<std::optional<ArrayPair>> pairs,
                    const DataSettings& settings);
/// For arrays that are known to hold pixels with their channels first.
Source array_source(std::string format, BySplit<std::optional<ArrayPair>> pairs);

}  // namespace tidemark
