#include "app/cli/loading.h"

#include <chrono>

#include <unistd.h>

#include "app/cli/terminal.h"
#include "engine/support/text.h"

namespace tidemark {

Dataset announced(Dataset data) {
    for (const std::string& note : data.notes()) {
        tell(note);
    }
    for (const std::string& line : data.unreadable().lines()) {
        tell("  " + line);
    }
    return data;
}

std::optional<Split> split_named(std::string_view name) {
    const auto* const named =
        std::ranges::find(all_splits, name, [](Split split) { return name_of(split); });
    return named == all_splits.end() ? std::nullopt : std::optional(*named);
}

void check_names_data(const DataSettings& settings, const std::filesystem::path& model) {
    if (settings.path.empty()) {
        reject(R"({}: names no data; give --data PATH, or add "data": {{"path": ...}})",
               model.string());
    }
}

Monitor counter(std::string activity) {
    if (::isatty(STDERR_FILENO) == 0) {
        return {};
    }
    using std::chrono::steady_clock;
    return {.progress = [activity = std::move(activity), drawn = steady_clock::now()](
                            std::int64_t done, std::int64_t total) mutable {
        if (done == total) {
            fmt::print(stderr, "\r\x1b[K");
        } else if (steady_clock::now() - drawn > std::chrono::milliseconds(100)) {
            drawn = steady_clock::now();
            fmt::print(stderr, "{} {} of {}\x1b[K\r", activity, format_count(done),
                       format_count(total));
        }
    }};
}

}  // namespace tidemark
