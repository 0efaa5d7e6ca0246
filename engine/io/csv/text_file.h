#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "engine/support/spool.h"

namespace tidemark {

struct TextFile {
    /// In UTF-8, without a byte order mark, and with each line ended by a line feed alone.
    Spool text;
    /// What it was stored in; empty for UTF-8.
    std::string encoding;
};

/// Whether a file, gzipped or not, starts as text does.
bool may_be_text(const std::filesystem::path& file);

/// Its name's ending in lower case, without any ".gz": ".csv".
std::string text_ending(const std::filesystem::path& file);

/// Without an `encoding`, what is not UTF-8 is left to a detector. Throws an InputError that gives
/// the cause but not the path.
TextFile read_text_file(const std::filesystem::path& file, const std::string& encoding,
                        Bytes max_in_memory);

/// Hands over each line without its end, and its number from 1.
void for_each_line(const Spool& text,
                   const std::function<void(std::string_view, std::int64_t)>& visit);

}  // namespace tidemark
