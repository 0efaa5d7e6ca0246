#include "engine/data/sources/numpy_source.h"

#include <algorithm>
#include <array>
#include <span>

#include "engine/data/sources/array_source.h"
#include "engine/data/sources/listing.h"
#include "engine/io/arrays/npy.h"
#include "engine/io/arrays/npz.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Words = std::span<const std::string_view>;

constexpr auto input_words = std::to_array<std::string_view>(
    {"x", "images", "image", "imgs", "data", "inputs", "input", "features", "arr_0"});
constexpr auto target_words = std::to_array<std::string_view>(
    {"y", "labels", "label", "targets", "target", "masks", "mask", "arr_1"});
constexpr auto training_affixes = std::to_array<std::string_view>({"train", "training", ""});
constexpr auto validation_affixes =
    std::to_array<std::string_view>({"val", "valid", "validation", "dev"});
constexpr auto test_affixes = std::to_array<std::string_view>({"test", "testing"});
constexpr BySplit<Words> split_affixes{{training_affixes, validation_affixes, test_affixes}};

/// "X_train", "x-train" and "xtrain" are one name.
std::string plain_name(std::string_view name) {
    std::string plain = lower_case(name);
    std::erase_if(plain,
                  [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return plain;
}

/// The name of the array that is one of the words with one of the split's before or after it.
std::optional<std::string> find_array(const NamedArrays& arrays, Words words, Split split) {
    for (const std::string_view affix : split_affixes[split]) {
        for (const std::string_view word : words) {
            const auto found = std::ranges::find_if(arrays, [&](const auto& entry) {
                const std::string name = plain_name(entry.first);
                return name == plain_name(word).append(affix) ||
                       name == std::string(affix) + plain_name(word);
            });
            if (found != arrays.end()) {
                return found->first;
            }
        }
    }
    return std::nullopt;
}

[[noreturn]] void reject_missing_array(const NamedArrays& arrays, std::string_view name) {
    reject("has no array '{}' (it holds: {}); save it with numpy.savez(file, {}=...)", name,
           joined(arrays, ", ", [](const auto& entry) { return entry.first; }),
           name == "x" || name == "y" ? "x=..., y" : name);
}

ArrayPair read_named_pair(const NamedArrays& arrays, const std::string& x,
                          const std::optional<std::string>& y) {
    ArrayPair pair{arrays.at(x)()};
    if (y && pair.y.emplace(arrays.at(*y)()).samples() != pair.x.samples()) {
        reject("'{}' has {}, but '{}' has {}", x, counted(pair.x.samples(), "sample"), *y,
               format_count(pair.y->samples()));
    }
    return pair;
}

/// The array of a block: by its id, if the model has several; and else by the usual names.
std::optional<std::string> find_field(const NamedArrays& arrays, std::string_view block,
                                      Words usual, Split split) {
    return find_array(arrays, block.empty() ? usual : Words(&block, 1), split);
}

Source read_named(const NamedArrays& arrays, const DataSettings& settings, bool needs_targets) {
    BySplit<std::optional<ArrayPair>> pairs;
    std::vector<std::string> taken;
    NamedArrays unused = arrays;
    for (const Split split : all_splits) {
        const auto target = find_field(arrays, settings.output_block, target_words, split);
        const auto x = settings.is_target_alone()
                           ? target
                           : find_field(arrays, settings.input_block, input_words, split);
        const auto y = needs_targets ? target : std::nullopt;
        if (x && needs_targets && !y && split == Split::training) {
            reject_missing_array(arrays, settings.target_name());
        }
        if (x && (y || !needs_targets)) {
            pairs[split] = read_named_pair(arrays, *x, y);
            taken.push_back(y ? *x + " with " + *y : *x);
            unused.erase(*x);
            unused.erase(target.value_or(""));
        }
        for (const DataSettings& other : settings.others) {
            unused.erase(
                find_field(arrays, other.input_block + other.output_block, {}, split).value_or(""));
        }
    }
    if (taken.empty()) {
        reject_missing_array(
            arrays, settings.is_target_alone() ? settings.target_name() : settings.input_name());
    }
    Source source =
        array_source("NumPy arrays, " + joined(taken, ", "), std::move(pairs), settings);
    std::vector<std::string> names;
    std::ranges::transform(unused, std::back_inserter(names),
                           [](const auto& entry) { return in_quotes(entry.first); });
    if (!names.empty() && settings.input_block.empty() == settings.output_block.empty()) {
        source.notes.push_back(fmt::format("Left out, as no split's inputs or targets: {}.",
                                           joined_at_most(names, 5, ", ")));
    }
    return source;
}

NamedArrays npy_files_in(const std::filesystem::path& folder, Bytes max_in_memory = 0) {
    NamedArrays arrays;
    for (const std::string& name : Listing(folder).files) {
        if (name.ends_with(".npy")) {
            arrays[name.substr(0, name.size() - 4)] = [=] {
                return within(
                    name, [&] { return read_npy(open_array_file(folder / name, max_in_memory)); });
            };
        }
    }
    return arrays;
}

/// The array whose name is that of the inputs, with a word for targets in place of theirs.
std::optional<std::string> find_partner(const NamedArrays& arrays, const std::string& inputs) {
    const std::string name = lower_case(inputs);
    for (const std::string_view word : input_words) {
        for (std::size_t at = 0; (at = name.find(word, at)) != std::string::npos; ++at) {
            const auto found = std::ranges::find_if(arrays, [&](const auto& entry) {
                return std::ranges::any_of(target_words, [&](std::string_view other) {
                    return lower_case(entry.first) ==
                           std::string(name).replace(at, word.size(), other);
                });
            });
            if (found != arrays.end()) {
                return found->first;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

Source read_npz(const DataSettings& settings, bool needs_targets) {
    return within(settings.path.string(), [&] {
        return read_named(open_npz(settings.path, settings.memory_share()), settings,
                          needs_targets);
    });
}

bool is_npy_folder(const DataSettings& settings) {
    const NamedArrays arrays = npy_files_in(settings.path);
    const std::string& block =
        settings.is_target_alone() ? settings.output_block : settings.input_block;
    return std::ranges::any_of(all_splits, [&](Split split) {
        return find_field(arrays, block, input_words, split).has_value();
    });
}

Source read_npy_folder(const DataSettings& settings, bool needs_targets) {
    return within(settings.path.string(), [&] {
        return read_named(npy_files_in(settings.path, settings.memory_share()), settings,
                          needs_targets);
    });
}

std::vector<std::filesystem::path> npy_files(const std::filesystem::path& path) {
    const bool is_folder = std::filesystem::is_directory(path);
    const std::filesystem::path folder = is_folder ? path : path.parent_path();
    const NamedArrays arrays = npy_files_in(folder);
    std::vector<std::optional<std::string>> names;
    if (!is_folder) {
        names = {find_partner(arrays, path.stem().string())};
    }
    for (const Split split :
         is_folder ? std::span<const Split>(all_splits) : std::span<const Split>()) {
        names.push_back(find_array(arrays, input_words, split));
        names.push_back(find_array(arrays, target_words, split));
    }
    std::vector<std::filesystem::path> files;
    for (const std::optional<std::string>& name : names) {
        if (name) {
            files.push_back(folder / (*name + ".npy"));
        }
    }
    return files;
}

Source read_npy_pair(const DataSettings& settings, bool needs_targets) {
    const std::filesystem::path& file = settings.path;
    return within(file.string(), [&] {
        const std::string name = file.stem().string();
        NamedArrays arrays = needs_targets
                                 ? npy_files_in(file.parent_path(), settings.memory_share())
                                 : NamedArrays{};
        const std::optional<std::string> partner = find_partner(arrays, name);
        if (needs_targets && !partner) {
            reject(
                "has no targets beside it; for x.npy they are in y.npy, and for images.npy in "
                "labels.npy");
        }
        arrays[name] = [&] { return read_npy(open_array_file(file, settings.memory_share())); };
        BySplit<std::optional<ArrayPair>> pairs;
        pairs[Split::training] = read_named_pair(arrays, name, partner);
        return array_source("NumPy arrays, " + name + (partner ? " with " + *partner : ""),
                            std::move(pairs), settings);
    });
}

}  // namespace tidemark
