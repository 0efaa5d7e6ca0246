#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "engine/model/diagnostic.h"
#include "engine/runtime/reports.h"

namespace tidemark {

using Table = std::vector<std::vector<std::string>>;

/// Columns from `first_numeric` on are aligned to the right.
void print_table(const Table& table, std::size_t first_numeric);

void print_json(const nlohmann::ordered_json& object);

nlohmann::ordered_json metrics_as_json(const Metrics& metrics);

/// To standard error.
void print_warnings(const std::filesystem::path& file, const Diagnostics& diagnostics);

}  // namespace tidemark
