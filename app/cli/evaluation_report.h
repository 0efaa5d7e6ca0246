#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engine/infer/evaluation.h"

namespace tidemark {

/// All but the names of its split, data and weights.
nlohmann::ordered_json evaluation_as_json(const Evaluation& evaluation, const Dataset& data);

void print_evaluation(const Evaluation& evaluation, const Dataset& data, std::string_view split);

}  // namespace tidemark
