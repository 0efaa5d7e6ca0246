#pragma once

#include <map>
#include <string>

#include "engine/model/graph.h"

namespace tidemark {

/// Where blocks have gone that were renamed, grouped or ungrouped: from a path as weights spell it,
/// such as "conv", to the path now, such as "stage.0.conv".
using Renames = std::map<std::string, std::string, std::less<>>;

/// Pairs the blocks that only `before` has with those of their type that only `after` has: in their
/// order if there are as many of each, and else by their ids.
Renames find_renames(const Graph& before, const Graph& after);

/// Those of `first`, and then those of `second`.
Renames chained(Renames first, const Renames& second);

}  // namespace tidemark
