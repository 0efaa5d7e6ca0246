#include "engine/data/idx.h"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include <zlib.h>

#include "engine/support/error.h"
#include "engine/support/text.h"

// The format: two zero bytes, a type code, the number of axes, then sizes and values, big-endian.

namespace tidemark {
namespace fs = std::filesystem;
namespace {

/// zlib passes a file through as it is if it is not gzipped.
ByteSource open_maybe_gzipped(const fs::path& path) {
    gzFile opened = gzopen(path.c_str(), "rbe");
    if (opened == nullptr) {
        reject("cannot be read: {}", lower_case(std::generic_category().message(errno)));
    }
    return [file = std::shared_ptr<gzFile_s>(opened, gzclose)](std::span<char> buffer) {
        const int count = gzread(file.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
        int status = Z_OK;
        const std::string_view message = gzerror(file.get(), &status);
        if (status != Z_OK) {
            reject("is damaged: {}", message.substr(message.rfind(": ") + 2));
        }
        return static_cast<std::size_t>(count);
    };
}

Encoding encoding_of(char code) {
    using enum Encoding::Kind;
    constexpr auto big = std::endian::big;
    switch (code) {
    case 0x08:
        return {unsigned_integer, 1, big};
    case 0x09:
        return {signed_integer, 1, big};
    case 0x0b:
        return {signed_integer, 2, big};
    case 0x0c:
        return {signed_integer, 4, big};
    case 0x0d:
        return {floating, 4, big};
    case 0x0e:
        return {floating, 8, big};
    default:
        reject("is not an IDX file: {:#04x} is no IDX type", static_cast<unsigned char>(code));
    }
}

Array read_idx(const fs::path& path) {
    return within(path.string(), [&] {
        const ByteSource source = open_maybe_gzipped(path);
        const std::string magic = read_exactly(source, 4, "the header");
        if (magic[0] != 0 || magic[1] != 0) {
            reject("is not an IDX file: it does not start with two zero bytes");
        }
        const Encoding encoding = encoding_of(magic[2]);
        Shape shape(static_cast<unsigned char>(magic[3]));
        for (std::int64_t& size : shape) {
            for (const char byte : read_exactly(source, 4, "an axis's size")) {
                size = size * 256 + static_cast<unsigned char>(byte);
            }
        }
        return read_values(source, std::move(shape), encoding);
    });
}

/// Sorted, so that of "x" and "x.gz" the one that needs no unpacking is taken.
std::vector<fs::path> files_in(const fs::path& folder) {
    std::error_code failure;
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, failure)) {
        if (entry.is_regular_file(failure) && !entry.path().filename().string().starts_with('.')) {
            files.push_back(folder / entry.path().filename());
        }
    }
    std::ranges::sort(files);
    return files;
}

std::string name_of(const fs::path& file) {
    return lower_case(file.filename().string());
}

Samples read_pair(const fs::path& images) {
    Array x = read_idx_images(images);
    const std::string name = name_of(images);
    const std::string wanted = name.substr(0, name.find("images")) + "labels";
    const std::vector<fs::path> siblings = files_in(images.parent_path());
    const auto labels = std::ranges::find_if(
        siblings, [&](const fs::path& file) { return name_of(file).starts_with(wanted); });
    if (labels == siblings.end()) {
        reject("{}: has no labels beside it; for 'train-images...' they are in 'train-labels...'",
               images.string());
    }
    Array y = read_idx(*labels);
    if (y.samples() != x.samples()) {
        reject("{}: has {}, but {} has {}", labels->string(), counted(y.samples(), "label"),
               images.filename().string(), counted(x.samples(), "sample"));
    }
    return {std::move(x), std::move(y)};
}

/// The images file of the split that has one of these words in its name, if there is one.
std::optional<fs::path> find_images(const fs::path& folder, const std::vector<std::string>& words) {
    std::optional<fs::path> found;
    for (const fs::path& file : files_in(folder)) {
        const std::string name = name_of(file);
        const auto mentions = [&](const std::string& word) {
            return name.find(word) != std::string::npos;
        };
        if (!mentions("images") || !std::ranges::any_of(words, mentions)) {
            continue;
        }
        if (found && name != name_of(*found) + ".gz") {
            reject("{}: holds both {} and {}; put each data set in a folder of its own",
                   folder.string(), found->filename().string(), file.filename().string());
        }
        found = found.value_or(file);
    }
    return found;
}

}  // namespace

bool may_be_idx(std::string_view start) {
    using namespace std::string_view_literals;
    return start.starts_with("\0\0"sv) || start.starts_with("\x1f\x8b");
}

Source read_idx_pair(const fs::path& images) {
    return {read_pair(images), std::nullopt};
}

Source read_idx_folder(const fs::path& folder) {
    const auto training = find_images(folder, {"train"});
    if (!training) {
        reject("{}: holds no IDX training images, such as train-images-idx3-ubyte.gz",
               folder.string());
    }
    Source source = read_idx_pair(*training);
    if (const auto test = find_images(folder, {"t10k", "test"})) {
        source.validation = read_pair(*test);
    }
    return source;
}

Array read_idx_images(const fs::path& images) {
    Array x = read_idx(images);
    if (x.shape.size() == 3) {
        x.shape.insert(x.shape.begin() + 1, 1);  // grey images
    }
    return x;
}

}  // namespace tidemark
