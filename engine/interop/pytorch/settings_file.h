#pragma once

#include <string>

#include "engine/model/model.h"

namespace tidemark::interop {

/// The JSON that train.py reads: every setting of a frozen model, with the defaults filled in.
std::string format_training_settings(const Model& model);

}  // namespace tidemark::interop
