#include "engine/io/hub/hub_cache.h"

#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

void write_if_possible(const fs::path& file, std::string_view content) try {
    fs::create_directories(file.parent_path());
    write_file_atomically(file, content);
} catch (const std::system_error&) {
    return;  // the record only saves a request
}

}  // namespace

bool is_inner_path(std::string_view name) {
    const auto is_odd = [](unsigned char byte) { return byte < ' ' || byte == '\\'; };
    return std::ranges::none_of(name, is_odd) &&
           std::ranges::none_of(split(name, '/'), [](std::string_view part) {
               return part.empty() || part == "." || part == ".." || part.size() > 200;
           });
}

bool is_hex(std::string_view text, std::size_t digits) {
    return text.size() == digits &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

DownloadLock::DownloadLock(const fs::path& file, const Monitor& monitor) {
    fs::create_directories(file.parent_path());
    while (!try_lock(file)) {
        monitor.check();
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
}

DownloadLock::~DownloadLock() {
    ::close(descriptor_);
}

// Python's filelock uses flock(), which does not see NewFile's locks, and may remove the file.
bool DownloadLock::try_lock(const fs::path& file) {
    descriptor_ = ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (descriptor_ < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
    }
    const bool is_held = ::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (struct stat status{};
        is_held || (::fstat(descriptor_, &status) == 0 && status.st_nlink == 0)) {
        ::close(descriptor_);
        return false;
    }
    return true;
}

HubCache::HubCache(const Path& root, std::string_view repository)
    : folder_(root / ("models--" + joined(split(repository, '/'), "--"))),
      locks_(root / ".locks" / folder_.filename()) {}

std::optional<std::string> HubCache::commit_of(const std::string& revision) const {
    std::string commit = revision;
    std::error_code ignored;
    if (const Path file = folder_ / "refs" / revision; fs::is_regular_file(file, ignored)) {
        commit = trimmed(within(file.string(), [&] { return read_file_start(file, 100); }));
    }
    return is_commit(commit) && fs::is_directory(snapshot(commit), ignored) ? std::optional(commit)
                                                                            : std::nullopt;
}

bool HubCache::is_known_absent(std::string_view commit, std::string_view file) const {
    std::error_code ignored;
    return fs::is_regular_file(folder_ / ".no_exist" / commit / file, ignored);
}

void HubCache::record_commit(const std::string& revision, const std::string& commit) const {
    if (commit_of(revision) != commit) {
        write_if_possible(folder_ / "refs" / revision, commit);
    }
}

void HubCache::record_absent(std::string_view commit, std::string_view file) const {
    write_if_possible(folder_ / ".no_exist" / commit / file, "");
}

void HubCache::link(std::string_view commit, std::string_view file, std::string_view etag) const {
    const Path pointer = snapshot(commit) / file;
    fs::create_directories(pointer.parent_path());
    std::error_code failure;
    if (fs::exists(pointer, failure)) {
        return;
    }
    fs::remove(pointer);  // a link whose blob has gone
    fs::create_symlink(blob(etag).lexically_relative(pointer.parent_path()), pointer, failure);
    if (failure) {  // the file system has no links
        fs::rename(blob(etag), pointer);
    }
}

}  // namespace tidemark
