#include "engine/data/sources/idx.h"

#include <algorithm>
#include <vector>

#include "engine/data/sources/array_source.h"
#include "engine/data/sources/listing.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

// The format: two zero bytes, a type code, the number of axes, then sizes and values, big-endian.

namespace tidemark {
namespace fs = std::filesystem;
namespace {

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

Array read_idx(const fs::path& path, Bytes max_in_memory) {
    return within(path.string(), [&] {
        const ArrayFile file = open_array_file(path, max_in_memory);
        const ByteSource& source = file.source;
        const std::string magic = read_exactly(source, 4, "the header");
        if (magic[0] != 0 || magic[1] != 0) {
            reject("is not an IDX file: it does not start with two zero bytes");
        }
        const Encoding encoding = encoding_of(magic[2]);
        Shape shape(static_cast<unsigned char>(magic[3]));
        for (std::int64_t& size : shape) {
            size = static_cast<std::int64_t>(
                unsigned_from(read_exactly(source, 4, "an axis's size"), std::endian::big));
        }
        return read_values(file, 4 + 4 * std::ssize(shape), shape, encoding);
    });
}

ArrayPair read_pair(const fs::path& images, Bytes max_in_memory, bool needs_targets) {
    ArrayPair pair{read_idx(images, max_in_memory)};
    if (pair.x.shape.size() == 3) {
        pair.x.shape.insert(pair.x.shape.begin() + 1, 1);  // grey images
    }
    if (!needs_targets) {
        return pair;
    }
    const std::string name = lower_case(images.filename().string());
    const std::string wanted = name.substr(0, name.find("images")) + "labels";
    const std::vector<std::string> siblings = Listing(images.parent_path()).files;
    const auto labels = std::ranges::find_if(
        siblings, [&](const std::string& file) { return lower_case(file).starts_with(wanted); });
    if (labels == siblings.end()) {
        reject("{}: has no labels beside it; for 'train-images...' they are in 'train-labels...'",
               images.string());
    }
    const fs::path file = images.parent_path() / *labels;
    if (pair.y.emplace(read_idx(file, max_in_memory)).samples() != pair.x.samples()) {
        reject("{}: has {}, but {} has {}", file.string(), counted(pair.y->samples(), "label"),
               images.filename().string(), counted(pair.x.samples(), "sample"));
    }
    return pair;
}

/// The images file of a split, if there is one. Of "x" and "x.gz" it takes the first.
std::optional<fs::path> find_images(const fs::path& folder, Split split) {
    std::optional<std::string> found;
    for (const std::string& file : Listing(folder).files) {
        const auto mentions = [name = lower_case(file)](std::string_view word) {
            return name.find(word) != std::string::npos;
        };
        const bool is_of_split =
            split == Split::training ? mentions("train") : mentions("t10k") || mentions("test");
        if (!is_of_split || !mentions("images") ||
            !may_be_idx(within((folder / file).string(),
                               [&] { return read_file_start(folder / file, 2); }))) {
            continue;
        }
        if (found && file != *found + ".gz") {
            reject("{}: holds both {} and {}; put each data set in a folder of its own",
                   folder.string(), *found, file);
        }
        found = found.value_or(file);
    }
    return found ? std::optional(folder / *found) : std::nullopt;
}

}  // namespace

bool may_be_idx(std::string_view start) {
    using namespace std::string_view_literals;
    return start.starts_with("\0\0"sv) || start.starts_with("\x1f\x8b");
}

Source read_idx_pair(const DataSettings& settings, bool needs_targets) {
    BySplit<std::optional<ArrayPair>> pairs;
    pairs[Split::training] = read_pair(settings.path, settings.memory_share(), needs_targets);
    return array_source("IDX files", std::move(pairs), settings);
}

bool is_idx_folder(const fs::path& folder) {
    return find_images(folder, Split::training) || find_images(folder, Split::test);
}

Source read_idx_folder(const DataSettings& settings, bool needs_targets) {
    BySplit<std::optional<ArrayPair>> pairs;
    for (const Split split : {Split::training, Split::test}) {
        if (const auto images = find_images(settings.path, split)) {
            pairs[split] = read_pair(*images, settings.memory_share(), needs_targets);
        }
    }
    return array_source("IDX files", std::move(pairs), settings);
}

}  // namespace tidemark
