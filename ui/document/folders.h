#pragma once

#include <QString>
#include <filesystem>
#include <functional>

namespace tidemark::ui {

class Document;

/// Where the program keeps what belongs to the user rather than to one model.
std::filesystem::path user_folder();

std::filesystem::path queue_folder();

/// The user's folder stands in for one that has been deleted.
std::filesystem::path working_folder();

/// runs/ beside the model's file, or in the user's folder while it has none.
std::filesystem::path runs_folder(const Document& document);

/// A name in that folder that is free, and not reserved: the title and the time.
std::filesystem::path new_run_folder(
    const Document& document, QString title,
    const std::function<bool(const std::filesystem::path&)>& is_reserved = {});

}  // namespace tidemark::ui
