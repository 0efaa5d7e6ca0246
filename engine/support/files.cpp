#include "engine/support/files.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace fs = std::filesystem;
namespace {

Bytes size_of(const fs::path& path) {
    check_is_no_stream(path);
    std::error_code failure;
    const auto size = fs::file_size(path, failure);
    if (failure) {
        reject("cannot be read: {}", lower_case(failure.message()));
    }
    return static_cast<Bytes>(size);
}

[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
    throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

void check_is_no_stream(const fs::path& path) {
    if (std::error_code ignored; fs::is_other(path, ignored)) {
        reject("is a pipe, a socket or a device, not a file");
    }
}

std::string read_file_start(const fs::path& path, Bytes limit) {
    size_of(path);  // throws for what is no file
    // The size is that of the open file, as another may have replaced it meanwhile.
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::string content(std::clamp<Bytes>(file.tellg(), 0, limit), '\0');
    if (!file.seekg(0) || !file.read(content.data(), std::ssize(content))) {
        reject("cannot be read: {}", lower_case(std::generic_category().message(errno)));
    }
    return content;
}

std::string read_file(const fs::path& path, Bytes limit) {
    if (const Bytes size = size_of(path); size > limit) {
        reject("is {}, over the limit of {}", format_bytes(size), format_bytes(limit));
    }
    return read_file_start(path, limit);
}

void write_file_atomically(const fs::path& path, std::string_view content) {
    write_file_atomically(path, [&](NewFile& file) { file.append(content); });
}

void write_file_atomically(const fs::path& path, const std::function<void(NewFile&)>& write) {
    std::error_code ignored;
    // Renaming over a link would replace the link, not the file that the user means.
    const fs::path target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path) : path;
    const fs::path draft = target.string() + fmt::format(".{}.part", ::gettid());
    fs::remove(draft, ignored);
    try {
        NewFile file(draft);
        write(file);
        file.flush_to_disk();
        if (const fs::file_status old = fs::status(target, ignored); fs::is_regular_file(old)) {
            fs::permissions(draft, old.permissions(), ignored);
        }
        fs::rename(draft, target);
    } catch (const std::system_error& error) {
        fs::remove(draft, ignored);
        fail_to_write(path, error.code().value());
    } catch (...) {
        fs::remove(draft, ignored);
        throw;
    }
}

void remove_abandoned_drafts(const fs::path& folder, std::string_view prefix) {
    std::error_code ignored;
    std::vector<fs::path> drafts;
    for (const fs::path& file : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
        const std::string number = file.stem().extension().string();
        pid_t writer = 0;
        if (file.extension() == ".part" && file.filename().string().starts_with(prefix) &&
            number.size() > 1 &&
            std::from_chars(&number[1], &number.back() + 1, writer).ptr == &number.back() + 1 &&
            writer > 0 && ::kill(writer, 0) != 0 && errno == ESRCH) {
            drafts.push_back(file);
        }
    }
    for (const fs::path& draft : drafts) {
        // On a shared disk, the writer may be on another machine.
        const auto is_held = [](const fs::path& file) { return is_locked(file); };
        if (std::none_of(fs::directory_iterator(draft, ignored), {}, is_held)) {
            fs::remove_all(draft, ignored);
        }
    }
}

NewFile::NewFile(fs::path path, Opening opening)
    : path_(std::move(path)),
      descriptor_(::open(
          path_.c_str(),
          O_WRONLY | O_APPEND | O_CLOEXEC | O_CREAT | (opening == Opening::create ? O_EXCL : 0),
          0666)) {
    if (descriptor_ < 0) {
        fail_to_write(path_, errno);
    }
    size_ = ::lseek(descriptor_, 0, SEEK_END);
}

NewFile::~NewFile() {
    ::close(descriptor_);
}

void NewFile::append(std::string_view content) {
    for (std::string_view rest = content; !rest.empty();) {
        const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
        if (written >= 0) {
            rest.remove_prefix(written);
        } else if (const int cause = errno; cause != EINTR) {
            truncate(size_);
            fail_to_write(path_, cause);
        }
    }
    size_ += std::ssize(content);
}

void NewFile::truncate(Bytes size) {
    if (::ftruncate(descriptor_, size) != 0) {
        fail_to_write(path_, errno);
    }
    size_ = size;
}

bool NewFile::try_lock() const {
    struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    // A file system that has no locks is no reason not to write.
    return ::fcntl(descriptor_, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool is_locked(const fs::path& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    struct flock whole{.l_type = F_RDLCK, .l_whence = SEEK_SET};
    const bool locked = ::fcntl(descriptor, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    ::close(descriptor);
    return locked;
}

void NewFile::flush_to_disk() const {
    if (::fsync(descriptor_) != 0) {
        fail_to_write(path_, errno);
    }
}

}  // namespace tidemark
