#include "engine/data/sources/listing.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

Listing::Listing(const std::filesystem::path& folder) {
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, failure), end;
         !failure && entry != end; entry.increment(failure)) {
        std::string name = entry->path().filename().string();
        const std::string lower = lower_case(name);
        if (!name.starts_with('.') && lower != "__macosx" && lower != "thumbs.db" &&
            lower != "desktop.ini" && lower != "@eadir") {
            std::error_code
                ignored;  // a broken link counts as a file, and is named when it is read
            (entry->is_directory(ignored) ? folders : files).push_back(std::move(name));
        }
    }
    if (failure) {
        reject("{} cannot be listed: {}", folder.string(), lower_case(failure.message()));
    }
    std::ranges::sort(files);
    std::ranges::sort(folders);
}

}  // namespace tidemark
