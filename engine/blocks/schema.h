#pragma once

#include <string>

namespace tidemark {

/// The JSON Schema of model files, frozen or not, from the declarations of blocks and settings.
std::string model_schema();

}  // namespace tidemark
