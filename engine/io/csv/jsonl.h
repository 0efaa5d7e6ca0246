#pragma once

#include <filesystem>

#include "engine/io/csv/csv.h"

namespace tidemark {

/// By its name: .jsonl, .ndjson or .json, gzipped or not.
bool is_jsonl(const std::filesystem::path& file);

/// A JSON object on each line, as a table: first the keys, in the order in which they appear, and
/// then a record for each line. Strings of one line are trimmed, but for those of the key
/// `verbatim`. Throws an InputError that names the line.
Records jsonl_records(const Spool& text, std::string_view verbatim, Bytes max_in_memory);

}  // namespace tidemark
