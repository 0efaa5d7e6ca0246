#pragma once

#include <filesystem>

namespace tidemark::ui {

class Document;

/// Where the program keeps what belongs to the user rather than to one model.
std::filesystem::path user_folder();

/// runs/ beside the model's file, or in the user's folder while it has none.
std::filesystem::path runs_folder(const Document& document);

}  // namespace tidemark::ui
