#pragma once

#include <set>

#include "engine/data/source.h"

namespace tidemark {

/// Masks of 0, 1 and 3 lack a class, but masks of 0 and 255 do not lack 254.
bool are_sparse(const std::set<float>& labels);

/// Whether they are just -1 and 1.
bool are_signs(const std::set<float>& labels);

/// Those of the labels that by custom mean "unlabelled": negative numbers, and 255 or its like far
/// above the numbers of two classes or more.
std::set<float> customary_voids(const std::set<float>& labels, Labelling labelling);

}  // namespace tidemark
