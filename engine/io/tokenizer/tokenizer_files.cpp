#include "engine/io/tokenizer/tokenizer_files.h"

#include "engine/support/error.h"
#include "engine/support/files.h"

namespace tidemark {

TokenizerFiles read_tokenizer_files(const std::filesystem::path& place) {
    TokenizerFiles files;
    if (place.empty()) {
        return files;
    }
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(place, ignored);
    const std::filesystem::path folder = is_folder ? place : place.parent_path();
    if (is_folder && !std::filesystem::exists(folder / tokenizer_file_names.front(), ignored)) {
        reject(
            "{}: has no tokenizer.json; transformers writes one with "
            "AutoTokenizer.from_pretrained(NAME).save_pretrained(FOLDER)",
            place.string());
    }
    for (const std::string_view name : tokenizer_file_names) {
        const bool is_needed = name == tokenizer_file_names.front();
        const std::filesystem::path file = is_needed && !is_folder ? place : folder / name;
        if (is_needed || std::filesystem::exists(file, ignored)) {
            files.emplace(name,
                          within(file.string(), [&] { return read_file(file, 64 * mebibyte); }));
        }
    }
    return files;
}

void write_tokenizer_files(const std::filesystem::path& folder, const TokenizerFiles& files) {
    std::filesystem::create_directories(folder);
    for (const auto& [name, content] : files) {
        write_file_atomically(folder / name, content);
    }
}

}  // namespace tidemark
