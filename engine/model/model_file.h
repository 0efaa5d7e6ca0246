#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/model/model.h"

namespace tidemark {

constexpr std::string_view model_format_name = "tidemark-model";
constexpr int model_format_version = 1;

/// Throws an InputError if the text is no model file, or its ids, wires or settings are unsound.
/// Blocks' types and properties are the compiler's to check, so the editor can open and mend them.
Model parse_model(std::string_view text);

/// A nested list on its own, from a JSON array of nodes.
Graph parse_list(std::string_view text);

/// The text of a model file. Throws an InputError that does not name the file.
std::string read_model_text(const std::filesystem::path& file);

/// A line for each block, so that files read and diff well.
std::string format_model(const Model& model);

/// The key that names a nested list's result: "result", "f_result" or "g_result".
std::string result_key(std::string_view list);

}  // namespace tidemark
