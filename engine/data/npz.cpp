#include "engine/data/npz.h"

#include <memory>
#include <vector>

#include <zip.h>

#include "engine/data/npy.h"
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

std::vector<std::string> array_names(zip_t* archive) {
    std::vector<std::string> names;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
        if (const char* name = zip_get_name(archive, index, 0)) {
            names.push_back(std::filesystem::path(name).replace_extension().string());
        }
    }
    return names;
}

Array read_array(zip_t* archive, const std::string& name) {
    const zip_int64_t index = zip_name_locate(archive, (name + ".npy").c_str(), ZIP_FL_NOCASE);
    if (index < 0) {
        reject("has no array '{}' (it holds: {}); save it with numpy.savez(file, x=..., y=...)",
               name, joined(array_names(archive), ", "));
    }
    return within("array '" + name + "'", [&] {
        const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
            zip_fopen_index(archive, index, 0), zip_fclose);
        if (!entry) {
            reject("cannot be unpacked: {}", zip_strerror(archive));
        }
        return read_npy([&](std::span<char> buffer) {
            const zip_int64_t count = zip_fread(entry.get(), buffer.data(), buffer.size());
            if (count < 0) {
                reject("is damaged: {}", zip_file_strerror(entry.get()));
            }
            return static_cast<std::size_t>(count);
        });
    });
}

}  // namespace

bool may_be_npz(std::string_view start) {
    return start.starts_with("PK");
}

Source read_npz(const std::filesystem::path& file) {
    return within(file.string(), [&] {
        const Archive archive = open_archive(file);
        Samples samples{read_array(archive.get(), "x"), read_array(archive.get(), "y")};
        if (samples.x.samples() != samples.y.samples()) {
            reject("'x' has {}, but 'y' has {}", counted(samples.x.samples(), "sample"),
                   format_count(samples.y.samples()));
        }
        return Source{std::move(samples), std::nullopt};
    });
}

Array read_npz_inputs(const std::filesystem::path& file) {
    return within(file.string(), [&] { return read_array(open_archive(file).get(), "x"); });
}

}  // namespace tidemark
