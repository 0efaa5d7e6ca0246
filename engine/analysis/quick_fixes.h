#pragma once

#include "engine/compiler/frontend/lower.h"
#include "engine/model/edits.h"

namespace tidemark {

/// An edit that mends a block's mistake.
struct Fix {
    /// "Insert a flatten".
    std::string title;
    /// The path of the block at fault.
    std::string block;
    /// The model with the edit made. New nodes have no position.
    Model model;
};

/// The usual remedies for a block that `lowering` fails on, the best first. Each has been tried,
/// and lets the block lower.
std::vector<Fix> find_fixes(const Model& model, const DataSpec* data, const Lowering& lowering,
                            const std::string& path);

/// One sample's shape as it leaves a node of a list, or enters the list as "in". Empty if it is not
/// known.
Shape shape_from(const Lowering& lowering, const Graph& list, const std::string& prefix,
                 std::string_view source);

}  // namespace tidemark
