#include "engine/support/random_access_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <limits>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::string_view other_folder = "set TMPDIR to use another folder";

[[noreturn]] void reject_unreadable() {
    reject("cannot be read: {}", lower_case(std::generic_category().message(errno)));
}

[[noreturn]] void fail_to_spool(const std::filesystem::path& folder) {
    const int cause = errno;
    throw std::system_error(
        cause, std::generic_category(),
        fmt::format("cannot write a temporary file in {} ({})", folder.string(), other_folder));
}

struct stat status_of(int descriptor) {
    struct stat status{};
    ::fstat(descriptor, &status);
    return status;
}

}  // namespace

RandomAccessFile::RandomAccessFile(std::filesystem::path path) : path_(std::move(path)) {
    check_is_no_stream(path_);
    if (descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC); descriptor_ < 0) {
        reject_unreadable();
    }
    const struct stat status = status_of(descriptor_);
    size_ = status.st_size;
    modified_ = status.st_mtim;
}

RandomAccessFile::RandomAccessFile() : path_(temporary_folder()) {
    std::string name = path_ / "tidemark-XXXXXX";
    if (descriptor_ = ::mkostemp(name.data(), O_CLOEXEC); descriptor_ < 0) {
        fail_to_spool(path_);
    }
    ::unlink(name.c_str());
}

RandomAccessFile::~RandomAccessFile() {
    ::close(descriptor_);
}

bool RandomAccessFile::has_changed() const {
    const struct stat status = status_of(descriptor_);
    return status.st_size != size_ || status.st_mtim.tv_sec != modified_.tv_sec ||
           status.st_mtim.tv_nsec != modified_.tv_nsec;
}

void RandomAccessFile::read(Bytes offset, std::span<std::byte> to) const {
    while (!to.empty()) {
        const ssize_t count = ::pread(descriptor_, to.data(), to.size(), offset);
        if (count == 0) {
            reject("has become shorter since it was opened");
        }
        if (count < 0) {
            reject_unreadable();
        }
        to = to.subspan(count);
        offset += count;
    }
}

void RandomAccessFile::prefetch(Bytes offset, Bytes count) const {
    ::posix_fadvise(descriptor_, offset, count, POSIX_FADV_WILLNEED);
}

void RandomAccessFile::write(Bytes offset, std::span<const std::byte> from) const {
    while (!from.empty()) {
        const ssize_t count = ::pwrite(descriptor_, from.data(), from.size(), offset);
        if (count < 0) {
            fail_to_spool(path_);
        }
        from = from.subspan(count);
        offset += count;
    }
}

void RandomAccessFile::resize(Bytes size) const {
    if (::ftruncate(descriptor_, size) != 0) {
        fail_to_spool(path_);
    }
}

std::filesystem::path temporary_folder() {
    const char* stated = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return stated != nullptr && *stated != '\0' ? stated : "/var/tmp";
}

Bytes temporary_space() {
    // An unknown size comes as the largest, and writing will then tell.
    std::error_code unknown;
    return static_cast<Bytes>(
        std::min<std::uintmax_t>(std::filesystem::space(temporary_folder(), unknown).available,
                                 std::numeric_limits<Bytes>::max()));
}

void check_temporary_space(Bytes size, std::string_view what) {
    if (const Bytes free = temporary_space(); size > free) {
        reject("{} {}, but {} has {} free ({})", what, format_bytes(size),
               temporary_folder().string(), format_bytes(free), other_folder);
    }
}

}  // namespace tidemark
