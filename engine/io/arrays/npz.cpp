#include "engine/io/arrays/npz.h"

#include <cerrno>
#include <memory>
#include <mutex>
#include <system_error>
#include <tuple>

#include <zip.h>

#include "engine/io/arrays/npy.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(const std::filesystem::path& file) {
    int code = 0;
    Archive archive(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
    if (!archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        const std::string cause = lower_case(zip_error_strerror(&error));
        zip_error_fini(&error);
        reject("is a damaged or cut-off .npz archive: {}", cause);
    }
    return archive;
}

/// It opens the archive for itself, because libzip's handles cannot be shared between threads.
class ArchiveEntry {
public:
    ArchiveEntry(const std::filesystem::path& file, zip_uint64_t index)
        : archive_(open_archive(file)),
          entry_(zip_fopen_index(archive_.get(), index, 0), zip_fclose) {
        if (!entry_ || zip_stat_index(archive_.get(), index, 0, &stat_) != 0) {
            reject("cannot be unpacked: {}", zip_strerror(archive_.get()));
        }
        if (!is_compressed() && stat_.size > std::filesystem::file_size(file)) {
            reject("is damaged: it claims {} bytes, which is more than the archive has",
                   stat_.size);
        }
    }

    bool is_compressed() const { return stat_.comp_method != ZIP_CM_STORE; }
    Bytes size() const { return static_cast<Bytes>(stat_.size); }

    std::size_t read(std::span<char> buffer) {
        const zip_int64_t count = zip_fread(entry_.get(), buffer.data(), buffer.size());
        if (count < 0) {
            reject("is damaged: {}", zip_file_strerror(entry_.get()));
        }
        return count;
    }

    void read_at(Bytes offset, std::span<char> buffer) {
        const std::scoped_lock lock(mutex_);
        if (zip_fseek(entry_.get(), offset, SEEK_SET) != 0 || read(buffer) != buffer.size()) {
            reject("is damaged: {}", zip_file_strerror(entry_.get()));
        }
    }

private:
    Archive archive_;
    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry_;
    zip_stat_t stat_{};
    std::mutex mutex_;
};

Array read_entry(const std::filesystem::path& file, zip_uint64_t index, Bytes max_in_memory) {
    const auto entry = std::make_shared<ArchiveEntry>(file, index);
    ArrayFile opened{.source = std::bind_front(&ArchiveEntry::read, entry),
                     .size = entry->size(),
                     .max_in_memory = max_in_memory};
    if (!entry->is_compressed()) {
        opened.in_place = std::bind_front(&ArchiveEntry::read_at, entry);
    }
    return read_npy(opened);
}

}  // namespace

bool may_be_npz(std::string_view start) {
    return start.starts_with("PK\3\4") || start.starts_with("PK\5\6");
}

NamedArrays open_npz(const std::filesystem::path& file, Bytes max_in_memory) {
    const Archive archive = open_archive(file);
    NamedArrays arrays;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
        if (const char* entry = zip_get_name(archive.get(), index, 0);
            entry != nullptr && std::string_view(entry).ends_with(".npy")) {
            const std::string name = std::filesystem::path(entry).stem().string();
            arrays[name] = [=] {
                return within("array '" + name + "'",
                              [&] { return read_entry(file, index, max_in_memory); });
            };
        }
    }
    if (arrays.empty()) {
        reject(
            "is a zip archive with no arrays in it; unpack a folder of images first, and save a "
            "spreadsheet as CSV");
    }
    return arrays;
}

void NpzWriter::append(const std::string& array, std::string_view bytes) {
    File& file = arrays_.try_emplace(array, nullptr, std::fclose).first->second;
    if (!file) {
        file.reset(std::tmpfile());
    }
    if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
        throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
    }
}

void NpzWriter::save(const std::filesystem::path& file) && {
    Archive archive(zip_open(file.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
    const auto check = [&](bool succeeded) {
        if (!succeeded) {
            throw std::system_error(errno, std::generic_category(),
                                    "cannot write " + file.string());
        }
    };
    check(archive != nullptr);
    for (auto& [name, spool] : arrays_) {
        check(std::fflush(spool.get()) == 0 && std::fseek(spool.get(), 0, SEEK_SET) == 0);
        zip_source_t* source = zip_source_filep(archive.get(), spool.release(), 0, -1);
        const zip_int64_t index = zip_file_add(archive.get(), (name + ".npy").c_str(), source, 0);
        check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
    }
    check(zip_close(archive.get()) == 0);
    std::ignore = archive.release();  // closing has freed it
}

}  // namespace tidemark
