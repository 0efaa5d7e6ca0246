#include "engine/data/picture_folder.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "engine/data/listing.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {

namespace fs = std::filesystem;

namespace {

using FolderNames = std::vector<std::string_view>;

const BySplit<FolderNames> split_folders{{FolderNames{"train", "training"},
                                          FolderNames{"val", "valid", "validation"},
                                          FolderNames{"test", "testing"}}};
const FolderNames image_folders{"images", "imagestr", "image", "imgs", "img", "volumes"};
const FolderNames mask_folders{"masks", "labelstr",    "mask",         "labels",
                               "label", "annotations", "segmentations"};

/// Paths are from the data's folder, and are text because that takes the least memory.
struct PictureEntry {
    std::string picture;
    /// Its mask's path; or its class, as the folder's name.
    std::string target;
    /// nnU-Net keeps each channel of a volume in a file of its own.
    std::vector<std::string> more_channels;
};

using PictureEntries = std::vector<PictureEntry>;

/// "a" for "a_0001", as nnU-Net numbers channels; empty for any other name.
std::string without_channel(const std::string& stem) {
    const bool numbered = stem.size() > 5 && stem.substr(stem.size() - 5, 3) == "_00";
    return numbered ? stem.substr(0, stem.size() - 5) : "";
}

std::string without_mask_suffix(const std::string& stem) {
    const std::size_t cut = stem.find_last_of("_-.");
    const FolderNames suffixes{"mask", "seg", "segmentation", "label", "labels", "gt"};
    return cut != std::string::npos &&
                   std::ranges::count(suffixes, lower_case(stem.substr(cut + 1))) > 0
               ? stem.substr(0, cut)
               : stem;
}

Tensor read_channels(const fs::path& root, const PictureEntry& entry, const Shape& wanted) {
    Tensor first = read_picture(root / entry.picture, wanted);
    if (entry.more_channels.empty()) {
        return first;
    }
    Shape shape = first.shape();
    std::vector values(first.floats().begin(), first.floats().end());
    for (const std::string& file : entry.more_channels) {
        const Tensor next = within(file, [&] { return read_picture(root / file, wanted); });
        if (next.shape() != first.shape()) {
            reject("is {}, but its channel {} is {}", to_string(first.shape()), file,
                   to_string(next.shape()));
        }
        values.insert(values.end(), next.floats().begin(), next.floats().end());
        shape.front() += next.shape().front();
    }
    return {std::move(shape), std::move(values)};
}

Sample read_with_mask(const fs::path& root, const PictureEntry& entry) {
    if (entry.target.empty()) {
        reject("has no mask of the same name");
    }
    Sample sample{read_channels(root, entry, {})};
    sample.target =
        within("its mask " + entry.target, [&] { return read_mask(root / entry.target); });
    if (const Shape size = without_batch(sample.input.shape()); size != sample.target.shape()) {
        reject("has the size {}, but its mask {} has {}", to_string(size), entry.target,
               to_string(sample.target.shape()));
    }
    return sample;
}

/// The names in a dataset.json: the Decathlon has {"1": "liver"}, and nnU-Net {"liver": 1}.
std::vector<std::string> read_label_names(const fs::path& file) {
    const Json json = parse_json(read_file(file, 64 * mebibyte));
    std::map<std::string, std::string> by_number;
    const Json labels = json.is_object() ? json.value("labels", Json::object()) : Json::object();
    for (const auto& [key, value] : labels.items()) {
        by_number[value.is_string() ? key : value.dump()] =
            value.is_string() ? value.get<std::string>() : key;
    }
    std::vector<std::string> names;
    while (by_number.contains(std::to_string(names.size()))) {
        names.push_back(by_number.at(std::to_string(names.size())));
    }
    return names;
}

class FolderReader {
public:
    FolderReader(fs::path root, bool needs_targets)
        : root_(std::move(root)), needs_targets_(needs_targets) {}

    Source read_file(const std::string& name) && {
        has_volumes_ = picture_kind(root_ / name) == PictureKind::volume;
        entries_[Split::training].push_back({name});
        return std::move(*this).finish();
    }

    Source read_folder() && {
        const auto images = find_folder("", image_folders);
        const auto masks = find_folder("", mask_folders);
        if (images && masks) {
            read_paired_splits(*images, *masks);
        } else if (has_splits("")) {
            for (const Split split : all_splits) {
                if (const auto folder = find_folder("", split_folders[split])) {
                    entries_[split] = read_split(*folder);
                }
            }
        } else {
            entries_[Split::training] = read_split("");
        }
        if (std::ranges::all_of(entries_.items, &PictureEntries::empty)) {
            reject(
                "holds no images, NIfTI volumes, .npy arrays, IDX files or CIFAR batches; for a "
                "table or an .npz, give the file itself");
        }
        std::vector<std::string> unused = Listing(root_).folders;
        std::erase_if(unused, [&](const std::string& name) { return visited_.contains(name); });
        note(unused, needs_targets_ ? "as no part of the layout" : "as not needed to predict");
        return std::move(*this).finish();
    }

private:
    std::optional<fs::path> find_folder(const fs::path& parent, const FolderNames& names) const {
        const std::vector<std::string> folders = Listing(root_ / parent).folders;
        for (const std::string_view name : names) {
            if (const auto found = std::ranges::find(folders, name, lower_case);
                found != folders.end()) {
                return parent / *found;
            }
        }
        return std::nullopt;
    }

    /// A class may be called "train" too, but then it has no "val" or "test" beside it.
    bool has_splits(const fs::path& parent) const {
        const auto splits = std::ranges::count_if(
            split_folders.items,
            [&](const FolderNames& names) { return find_folder(parent, names).has_value(); });
        return splits > 1 || (splits == 1 && Listing(root_ / parent).folders.size() == 1);
    }

    /// In the folder and those below it.
    void collect(const fs::path& folder, std::vector<std::string>& pictures) {
        if (constexpr int deepest = 16; std::distance(folder.begin(), folder.end()) > deepest) {
            reject("{} is more than {} folders deep; does a link lead in a circle?",
                   folder.string(), deepest);
        }
        if (!folder.empty()) {
            visited_.insert(folder.begin()->string());
        }
        const Listing listing(root_ / folder);
        for (const std::string& name : listing.files) {
            const PictureKind kind = picture_kind(root_ / folder / name);
            has_volumes_ = has_volumes_ || kind == PictureKind::volume;
            (kind == PictureKind::none ? strays_ : pictures).push_back((folder / name).string());
        }
        for (const std::string& name : listing.folders) {
            collect(folder / name, pictures);
        }
    }

    std::vector<std::string> pictures_in(const fs::path& folder) {
        std::vector<std::string> pictures;
        collect(folder, pictures);
        return pictures;
    }

    PictureEntries read_split(const fs::path& folder) {
        const auto images = find_folder(folder, image_folders);
        if (const auto masks = find_folder(folder, mask_folders); images && masks) {
            return read_pairs(*images, masks);
        }
        PictureEntries entries;
        for (std::string& picture : pictures_in(folder)) {
            const fs::path inner =
                folder.empty() ? fs::path(picture) : fs::path(picture).lexically_relative(folder);
            add(entries, std::move(picture),
                inner.has_parent_path() ? inner.begin()->string() : "");
        }
        return entries;
    }

    void read_paired_splits(const fs::path& images, const fs::path& masks) {
        if (!has_splits(images)) {
            entries_[Split::training] = read_pairs(images, masks);
        }
        for (const Split split : all_splits) {
            const auto inner = find_folder(images, split_folders[split]);
            if (inner && has_splits(images)) {
                entries_[split] = read_pairs(*inner, find_folder(masks, split_folders[split]));
            }
        }
        if (const auto test = find_folder("", {"imagests"})) {
            entries_[Split::test] = read_pairs(*test, find_folder("", {"labelsts"}));
        }
    }

    PictureEntries read_pairs(const fs::path& images, const std::optional<fs::path>& masks) {
        has_masks_ = true;
        const auto key_of = [](const fs::path& file, const fs::path& top) {
            return (file.parent_path().lexically_relative(top) / picture_stem(file)).string();
        };
        std::map<std::string, std::string> by_key;
        for (const std::string& mask :
             masks&& needs_targets_ ? pictures_in(*masks) : std::vector<std::string>{}) {
            const std::string key = key_of(mask, masks.value_or(""));
            by_key[key] = mask;
            by_key.try_emplace(without_mask_suffix(key), mask);
        }
        PictureEntries entries;
        for (std::string& picture : pictures_in(images)) {
            const std::string key = key_of(picture, images);
            const auto mask = by_key.find(by_key.contains(key) ? key : without_channel(key));
            add(entries, std::move(picture), mask == by_key.end() ? "" : mask->second);
        }
        for (const PictureEntry& entry : entries) {
            paired_.insert(entry.target);
        }
        for (const auto& [key, mask] : by_key) {
            if (paired_.insert(mask).second) {
                lone_masks_.push_back(mask);
            }
        }
        return entries;
    }

    /// A volume "a_0001" after "a_0000" is its next channel, if they share a mask or need none.
    void add(PictureEntries& entries, std::string picture, std::string target) const {
        if (has_volumes_ && !entries.empty() && (has_masks_ || !needs_targets_) &&
            entries.back().target == target) {
            const std::string first = picture_stem(entries.back().picture);
            if (first.ends_with("_0000") &&
                without_channel(first) == without_channel(picture_stem(picture)) &&
                (has_masks_ || is_nnunet_folder())) {
                entries.back().more_channels.push_back(std::move(picture));
                return;
            }
        }
        entries.push_back({std::move(picture), std::move(target)});
    }

    bool is_nnunet_folder() const {
        const std::string name = lower_case((root_ / "").parent_path().filename().string());
        return name == "imagestr" || name == "imagests";
    }

    void note(const std::vector<std::string>& files, std::string_view why) {
        if (!files.empty()) {
            source_.notes.push_back(
                fmt::format("Left out, {}: {}.", why, joined_at_most(files, 5, ", ")));
        }
    }

    /// Drops a test split that has no targets at all, as competitions ship it, and names the
    /// classes.
    void settle_targets() {
        const auto has_target = [](const PictureEntry& entry) { return !entry.target.empty(); };
        if (PictureEntries& test = entries_[Split::test];
            !test.empty() && std::ranges::none_of(test, has_target)) {
            source_.notes.emplace_back(
                "The test split has no targets, so it serves only for prediction.");
            test.clear();
        }
        std::set<std::string> targets;
        for (const PictureEntries& entries : entries_.items) {
            for (const PictureEntry& entry : entries) {
                targets.insert(has_masks_ && has_target(entry) ? "mask" : entry.target);
            }
        }
        targets.erase("");
        if (targets.empty()) {
            reject(
                R"(has no targets: put the pictures in a folder for each class, or in images/ beside masks/ of the same names; for an autoencoder, set "target": "input")");
        }
        source_.labelling = has_masks_ && !has_volumes_ ? Labelling::codes : Labelling::numbers;
        if (std::error_code ignored; !has_masks_) {
            source_.classes.assign(targets.begin(), targets.end());
        } else if (fs::exists(root_ / "dataset.json", ignored)) {
            source_.classes =
                within("dataset.json", [&] { return read_label_names(root_ / "dataset.json"); });
        }
    }

    Samples samples_of(PictureEntries list) const {
        const auto entries = std::make_shared<const PictureEntries>(std::move(list));
        Samples samples{.count = std::ssize(*entries)};
        samples.name = [entries](std::int64_t index) { return entries->at(index).picture; };
        samples.file = [entries, root = root_](std::int64_t index) {
            return root / entries->at(index).picture;
        };
        if (needs_targets_ && has_masks_) {
            samples.read = [entries, root = root_](std::int64_t index, const Shape&) {
                return read_with_mask(root, entries->at(index));
            };
            return samples;
        }
        if (needs_targets_) {
            samples.label = [entries, classes = source_.classes](std::int64_t index) {
                const std::string& name = entries->at(index).target;
                return static_cast<float>(
                    name.empty() ? -1 : std::ranges::lower_bound(classes, name) - classes.begin());
            };
        }
        samples.read = [entries, root = root_, label = samples.label](std::int64_t index,
                                                                      const Shape& wanted) {
            if (label && label(index) < 0) {
                reject("is in no class's folder");
            }
            Tensor input = read_channels(root, entries->at(index), wanted);
            return Sample{std::move(input), label ? Tensor({}, {label(index)}) : Tensor()};
        };
        return samples;
    }

    Source finish() && {
        source_.format = has_volumes_ ? "NIfTI volumes" : "images";
        if (needs_targets_) {
            settle_targets();
            source_.format += has_masks_ ? " with masks" : " in a folder for each class";
        }
        source_.fit = has_volumes_ && (has_masks_ || !needs_targets_) ? Fit::patches : Fit::resize;
        note(strays_, "as not pictures");
        note(lone_masks_, "as masks without a picture");
        for (const Split split : all_splits) {
            source_.splits[split] = samples_of(std::move(entries_[split]));
        }
        return std::move(source_);
    }

    fs::path root_;
    bool needs_targets_;
    bool has_volumes_ = false;
    bool has_masks_ = false;
    BySplit<PictureEntries> entries_;
    /// The folders directly in the root that have been read.
    std::set<std::string> visited_;
    std::vector<std::string> strays_;
    std::set<std::string> paired_;
    std::vector<std::string> lone_masks_;
    Source source_;
};

}  // namespace

Source read_picture_folder(const DataSettings& settings, bool needs_targets) {
    const fs::path& folder = settings.path;
    return FolderReader(folder, needs_targets).read_folder();
}

Source read_picture_file(const DataSettings& settings, bool needs_targets) {
    const fs::path& file = settings.path;
    return FolderReader(file.parent_path(), needs_targets).read_file(file.filename().string());
}

}  // namespace tidemark
