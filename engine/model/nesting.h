#pragma once

#include "engine/model/edits.h"

namespace tidemark {

// Edits that move nodes between lists. Each throws an InputError that says why it cannot be done.

/// Copies of these nodes as a top-level list, with the wires among them.
Graph extract(const Graph& graph, const IdSet& ids);

/// Adds a list's nodes under free ids, and returns those in the list's order. A source that is not
/// one of its nodes stays as it is.
std::vector<std::string> merge(Graph& graph, Graph added);

/// Moves nodes that have one way in and one way out into the list `key` of `owner`, which takes
/// their place. Returns the owner's id.
std::string nest(Graph& graph, const IdSet& ids, Node owner, const std::string& key);

/// Puts a group's nodes in its place, once for each repeat. Returns their ids, by repeat.
std::vector<std::vector<std::string>> ungroup(Graph& graph, const std::string& id);

/// A size of "in" counts the channels that enter its list, so it means something else in another.
/// This writes such sizes of a list's own nodes as numbers.
void pin_sizes(Graph& list, std::int64_t list_channels);

/// The opposite, for each size that is a multiple of those channels.
void loosen_sizes(Graph& list, std::int64_t list_channels);

}  // namespace tidemark
