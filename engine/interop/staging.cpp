#include "engine/interop/staging.h"

#include <algorithm>

#include <unistd.h>

#include "engine/data/identity.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace fs = std::filesystem;

Staging::Staging(fs::path folder) : folder_(std::move(folder)) {
    try {
        // Renaming works only within one file system, so the drafts lie as near as they can.
        fs::path nearest = fs::absolute(folder_ / ".");
        while (!fs::exists(nearest)) {
            nearest = nearest.parent_path();
        }
        remove_abandoned_drafts(nearest, ".tidemark.");
        drafts_ = nearest / fmt::format(".tidemark.{}.part", ::gettid());
        fs::remove_all(drafts_);
        fs::create_directory(drafts_);
    } catch (const fs::filesystem_error& error) {
        reject("{}: cannot be written to: {}", (folder_.empty() ? "." : folder_).string(),
               lower_case(error.code().message()));
    }
}

Staging::~Staging() {
    std::error_code ignored;
    fs::remove_all(drafts_, ignored);
}

fs::path Staging::add(const std::string& name) {
    if (std::error_code ignored;
        fs::is_directory(folder_ / name, ignored) || fs::exists(drafts_ / name, ignored)) {
        reject("{}: is a folder, or the name of another of the files to be written",
               (folder_ / name).string());
    }
    fs::create_directories((drafts_ / name).parent_path());
    return drafts_ / name;
}

void Staging::write(const std::string& name, std::string_view content) {
    write_file_atomically(add(name), content);
}

std::optional<std::string> Staging::keep_if_edited(const std::string& name) {
    if (loses_nothing(folder_ / name)) {
        return std::nullopt;
    }
    std::string copy = name + ".old";
    for (int number = 2; fs::exists(folder_ / copy); ++number) {
        copy = fmt::format("{}.old{}", name, number);
    }
    fs::copy_file(folder_ / name, add(copy));
    return copy;
}

std::vector<fs::path> Staging::files() const {
    std::vector<fs::path> files;
    for (const fs::directory_entry& draft : fs::recursive_directory_iterator(drafts_)) {
        if (!draft.is_directory()) {
            files.push_back(folder_ / draft.path().lexically_relative(drafts_));
        }
    }
    std::ranges::sort(files);
    return files;
}

bool Staging::loses_nothing(const fs::path& file) const {
    std::error_code ignored;
    const fs::path draft = draft_of(file);
    return !fs::exists(fs::symlink_status(file, ignored)) ||
           (fs::file_size(file, ignored) == fs::file_size(draft) &&
            hash_of_file(file) == hash_of_file(draft));
}

fs::path Staging::draft_of(const fs::path& file) const {
    return drafts_ / (folder_.empty() ? file : file.lexically_relative(folder_));
}

std::vector<fs::path> Staging::commit() {
    std::vector<fs::path> files = this->files();
    if (const fs::path place = (fs::absolute(folder_ / ".").lexically_normal()).parent_path();
        !fs::exists(place)) {
        fs::create_directories(place.parent_path());
        fs::rename(drafts_, place);
        return files;
    }
    for (const fs::path& file : files) {
        fs::create_directories(fs::absolute(file).parent_path());
        fs::rename(draft_of(file), file);
    }
    for (const std::string& name : retired_) {
        fs::remove(folder_ / name);
    }
    return files;
}

}  // namespace tidemark::interop
