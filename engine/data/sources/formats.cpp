#include "engine/data/sources/formats.h"

#include "engine/data/sources/cifar.h"
#include "engine/data/sources/idx.h"
#include "engine/data/sources/images/image_folder.h"
#include "engine/data/sources/listing.h"
#include "engine/data/sources/numpy_source.h"
#include "engine/data/sources/synthetic.h"
#include "engine/data/sources/table/table.h"
#include "engine/data/sources/table/table_fields.h"
#include "engine/data/text/text_files.h"
#include "engine/io/arrays/npy.h"
#include "engine/io/arrays/npz.h"
#include "engine/io/csv/text_file.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

namespace tidemark {

namespace {

Source open_folder(const DataSettings& settings, bool has_targets) {
    const bool needs_targets = has_targets && settings.reads_targets();
    const std::filesystem::path& folder = settings.path;
    if (is_idx_folder(folder)) {
        return read_idx_folder(settings, needs_targets);
    }
    if (is_cifar_folder(folder)) {
        return read_cifar_folder(folder);
    }
    if (is_npy_folder(settings)) {
        return read_npy_folder(settings, needs_targets);
    }
    if (settings.has_tokens) {
        return within(folder.string(), [&] { return read_text_folder(settings, has_targets); });
    }
    return within(folder.string(), [&] { return read_image_folder(settings, needs_targets); });
}

Source open_file(const DataSettings& settings, bool has_targets) {
    const bool needs_targets = has_targets && settings.reads_targets();
    const std::filesystem::path& file = settings.path;
    const std::string start = within(file.string(), [&] { return read_file_start(file, 4096); });
    if (is_cifar_batch(file)) {
        return read_cifar_batch(file);
    }
    if (may_be_npz(start)) {
        return read_npz(settings, needs_targets);
    }
    if (may_be_npy(start)) {
        return read_npy_pair(settings, needs_targets);
    }
    if (image_kind(file) != ImageKind::none) {
        return within(file.string(), [&] { return read_lone_image(settings, needs_targets); });
    }
    if (within(file.string(), [&] { return may_be_text(file); })) {
        return within(file.string(), [&] {
            return is_plain_text(settings) ? read_plain_text(settings, has_targets)
                                           : read_table_fields(settings, has_targets);
        });
    }
    if (may_be_idx(start)) {
        return read_idx_pair(settings, needs_targets);
    }
    reject(
        "{}: is not an image, a NIfTI volume, an .npz or .npy array, an IDX file, a CIFAR batch or "
        "a table of text",
        file.string());
}

}  // namespace

Source open_source(const DataSettings& settings, bool has_targets) {
    if (is_synthetic(settings.path.native())) {
        return generate(settings.synthetic());
    }
    std::error_code ignored;
    const auto open =
        std::filesystem::is_directory(settings.path, ignored) ? open_folder : open_file;
    Source source = open(settings, has_targets);
    if (source.others.size() < settings.others.size() && !source.format.starts_with("NumPy")) {
        reject(
            "{}: holds {}, but a model with several inputs or outputs needs an .npz, a folder of "
            ".npy files or a table",
            settings.path.string(), source.format);
    }
    for (const DataSettings& other : std::span(settings.others).subspan(source.others.size())) {
        source.others.push_back(open(other, other.is_target_alone()));
    }
    return source;
}

std::vector<std::filesystem::path> files_of_data(const DataSettings& settings) {
    const std::filesystem::path& path = settings.path;
    if (!settings.exists() || is_synthetic(path.native())) {
        return {};
    }
    const bool is_folder = std::filesystem::is_directory(path);
    std::vector<std::filesystem::path> files{path};
    if (is_folder ? is_npy_folder(settings) : path.extension() == ".npy") {
        std::ranges::move(npy_files(path), std::back_inserter(files));
    } else if (is_folder ? !is_idx_folder(path) && !is_cifar_folder(path)
                         : image_kind(path) != ImageKind::none) {
        files = image_files(settings);
    } else if (is_folder || path.filename().string().find("images") != std::string::npos) {
        const std::filesystem::path folder = is_folder ? path : path.parent_path();
        for (const std::string& name : Listing(folder).files) {
            if (name.find("-ubyte") != std::string::npos || name.ends_with(".bin")) {
                files.push_back(folder / name);
            }
        }
    }
    return files;
}

}  // namespace tidemark
