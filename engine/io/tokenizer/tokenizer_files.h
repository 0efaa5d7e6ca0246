#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace tidemark {

/// What a tokenizer's folder may hold. It must hold the first.
constexpr std::array<std::string_view, 5> tokenizer_file_names{
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja",
    "generation_config.json"};

/// Their contents, by those names.
using TokenizerFiles = std::map<std::string, std::string, std::less<>>;

/// `place` is the folder, or its tokenizer.json under any name. An empty one has no files. Throws
/// an InputError that names the file.
TokenizerFiles read_tokenizer_files(const std::filesystem::path& place);

/// Makes the folder if need be.
void write_tokenizer_files(const std::filesystem::path& folder, const TokenizerFiles& files);

}  // namespace tidemark
