#include "engine/data/sources/images/image_folder.h"

#include <algorithm>
#include <map>
#include <memory>

#include "engine/data/labels/classes.h"
#include "engine/data/labels/labels.h"
#include "engine/data/sources/images/class_folders.h"
#include "engine/data/sources/images/name_words.h"
#include "engine/data/sources/images/probes.h"
#include "engine/data/sources/images/task_files.h"
#include "engine/data/sources/listing.h"
#include "engine/io/images/grid.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace fs = std::filesystem;

namespace {

/// Whether a model was trained before descriptions said how images are read.
bool reads_as_stored(const DataSettings& settings) {
    return settings.description && !settings.is_fine_tuning && settings.description->input.empty();
}

/// As an imported model, whose description has only what its file told.
bool has_seen_no_data(const DataSettings& settings) {
    return settings.description && settings.description->settings.empty() &&
           !reads_as_stored(settings);
}

LayoutRules rules_of(const DataSettings& settings, bool needs_targets) {
    LayoutRules rules{.settings = settings.images,
                      .expects_classes = settings.head.has_positions == false,
                      .takes_classes_whole = reads_as_stored(settings),
                      .takes_unused = !needs_targets && !settings.targets_input()};
    for (const std::string& name : given_classes(settings)) {
        rules.known_classes.insert(label_key(name));
    }
    return rules;
}

/// The file, and its other channels if the settings expect some.
FolderTree tree_of_file(const DataSettings& settings) {
    const fs::path& file = settings.path;
    const std::optional<ChannelName> own = channel_name(image_stem(file));
    if (!own || settings.images.channel_files.value_or(1) == 1) {
        return {.images = {file.filename().string()}};
    }
    FolderTree tree{.images = Listing(file.parent_path()).files};
    std::erase_if(tree.images, [&](const std::string& name) {
        const std::optional<ChannelName> other = channel_name(image_stem(name));
        return !other || other->sample != own->sample ||
               fs::path(name).extension() != file.extension();
    });
    return tree;
}

Samples samples_of_entries(ImageEntries list, const ImageReader& reader, bool has_labels) {
    const auto entries = std::make_shared<const PackedEntries>(std::move(list));
    Samples samples{.count = entries->size()};
    samples.name = [entries](std::int64_t index) { return (*entries)[index].files.image; };
    samples.file = [entries, root = reader.root](std::int64_t index) {
        return root / (*entries)[index].files.image;
    };
    if (has_labels) {
        samples.label = [entries](std::int64_t index) {
            return static_cast<float>((*entries)[index].label);
        };
    }
    samples.read = [entries, reader, has_labels](std::int64_t index, const Shape& wanted) {
        const ImageEntry entry = (*entries)[index];
        if (!entry.fault.empty()) {
            throw InputError(entry.fault);
        }
        Sample sample = reader.read(entry.files, wanted);
        if (has_labels) {
            sample.target = Tensor({}, {static_cast<float>(entry.label)});
        }
        return sample;
    };
    return samples;
}

bool has_a_target(const ImageEntry& entry) {
    return entry.label >= 0 || !entry.files.mask.empty();
}

class FolderReader {
public:
    FolderReader(const DataSettings& settings, fs::path root, bool needs_targets)
        : settings_(settings),
          rules_(rules_of(settings, needs_targets)),
          reader_{std::move(root), settings.images},
          input_(settings.input.empty() && settings.description ? settings.description->input
                                                                : settings.input),
          needs_targets_(needs_targets),
          infers_(!settings.description || settings.is_fine_tuning ||
                  (needs_targets && has_seen_no_data(settings))) {}

    Source read(FolderTree tree) && {
        layout_ = find_layout(std::exchange(tree, {}), rules_);
        const auto first = std::ranges::find_if(
            layout_.groups, [](const ImageGroup& group) { return !group.images.empty(); });
        if (first == layout_.groups.end()) {
            reject(
                "holds no images, NIfTI volumes, .npy arrays, IDX files or CIFAR batches; for a "
                "table or an .npz, give the file itself");
        }
        are_nifti_ = image_kind(reader_.root / first->images.front()) == ImageKind::volume;
        choose_targets();
        list_entries();
        if (needs_targets_) {
            check_targets();
        }
        count_channel_files();
        settle_format();
        settle_reading();
        note(layout_.unused, "as no part of the layout");
        note(layout_.strays, "as not images");
        return finish();
    }

    Source read(const std::vector<std::string>& names) && {
        for (const std::string& name : names) {
            entries_[Split::training].push_back(
                {.files = {name}, .fault = name.empty() ? "names no image" : ""});
            are_nifti_ = are_nifti_ || name.find(".nii") != std::string::npos;
        }
        settle_format();
        settle_reading();
        source_.fit = Fit::resize;
        return finish();
    }

private:
    Source finish() {
        source_.levels = !are_nifti_ && reader_.pixels == Pixels::scaled ? 256 : 0;
        source_.settings = reader_.settings.settled;
        layout_ = {};
        for (const Split split : all_splits) {
            source_.splits[split] = samples_of_entries(std::move(entries_[split]), reader_,
                                                       needs_targets_ && !has_masks_);
        }
        return std::move(source_);
    }

    void note(const std::vector<std::string>& files, std::string_view why) {
        if (!files.empty()) {
            source_.notes.push_back(
                fmt::format("Left out, {}: {}.", why, joined_at_most(files, 5, ", ")));
        }
    }

    void choose_targets() {
        std::vector<std::string> masks;
        for (const ImageGroup& group : layout_.groups) {
            masks.insert(masks.end(), group.masks.begin(), group.masks.end());
        }
        if (!needs_targets_) {
            note(masks, "as masks");
            return;
        }
        const bool has_both = !masks.empty() && has_class_folders(layout_);
        const bool suits_masks =
            !masks.empty() &&
            (!has_both || settings_.fit == Fit::patches ||
             (settings_.head.has_positions == true && !reads_as_stored(settings_)));
        reader_.settings.settle("layout", suits_masks ? "masks" : "classes");
        has_masks_ = reader_.settings.layout == FolderLayout::masks;
        if (has_masks_ && !layout_.mask_folder.empty()) {
            reader_.settings.settle("mask_folder", layout_.mask_folder);
        }
        if (!has_masks_) {
            note(masks, R"(as masks, which "layout": "masks" would make the targets)");
        }
    }

    /// With masks, their names show it. Without, it takes the model's record or nnU-Net's folders.
    bool are_channels(const ImageGroup& group) const {
        const std::optional<std::int64_t> files = settings_.images.channel_files;
        if (files > 1 || has_masks_for_channels(group)) {
            return true;
        }
        if (needs_targets_) {
            return false;
        }
        if (files) {
            return are_nifti_ && !input_.empty() && input_.front() > 1;
        }
        const NameWords root(
            (fs::absolute(reader_.root) / "").lexically_normal().parent_path().filename().string());
        const bool is_of_a_task = group.is_of_a_task || (root.image_rank && root.split);
        return is_of_a_task &&
               std::ranges::all_of(entries_of(group.images, true),
                                   [](const ImageEntry& entry) { return entry.fault.empty(); });
    }

    void list_entries() {
        ClassFolderNames classes{.labels = std::vector(layout_.groups.size(), -1)};
        if (needs_targets_ && !has_masks_) {
            classes = name_classes(layout_, rules_);
            source_.classes = classes.names;
            source_.notes.insert(source_.notes.end(), classes.notes.begin(), classes.notes.end());
        }
        const bool joins_channels =
            are_nifti_ || !reads_as_stored(settings_) || settings_.images.channel_files;
        for (std::size_t place = 0; place < layout_.groups.size(); ++place) {
            const ImageGroup& group = layout_.groups[place];
            const bool has_channels = are_channels(group);
            ImageEntries entries = entries_of(group.images, has_channels && joins_channels);
            if (has_masks_) {
                std::ranges::move(pair_masks(entries, group.masks, has_channels),
                                  std::back_inserter(lone_masks_));
            }
            for (; !entries.empty(); entries.pop_front()) {
                entries_[group.split].emplace_back(std::move(entries.front())).label =
                    classes.labels[place];
            }
        }
        if (has_masks_ && layout_.is_voc) {
            apply_split_lists();
        }
        note(lone_masks_, "as masks without an image");
    }

    void apply_split_lists() {
        const std::map<std::string, Split> lists =
            read_split_lists(reader_.root / layout_.task_folder);
        std::vector<std::string> unmasked;
        std::vector<std::string> unlisted;
        for (ImageEntry& entry : std::exchange(entries_[Split::training], {})) {
            const auto listed = lists.find(image_stem(entry.files.image));
            if (entry.files.mask.empty()) {
                unmasked.push_back(entry.files.image);
            } else if (listed == lists.end() && !lists.empty()) {
                unlisted.push_back(entry.files.image);
            } else {
                entries_[lists.empty() ? Split::training : listed->second].push_back(
                    std::move(entry));
            }
        }
        note(unmasked, "as images without a mask");
        note(unlisted, "as in no list of ImageSets/Segmentation");
    }

    /// Drops a split that has no targets at all, as competitions ship it.
    void check_targets() {
        const auto is_labelled = [](const ImageEntries& entries) {
            return std::ranges::any_of(entries, has_a_target);
        };
        if (!lone_masks_.empty() && std::ranges::none_of(entries_.items, is_labelled)) {
            reject("none of its masks, such as {}, has the name of an image", lone_masks_.front());
        }
        if (std::ranges::none_of(entries_.items, is_labelled)) {
            reject(
                R"(has no targets: put the images in a folder for each class, or in images/ beside masks/ of the same names. If such folders are there under other names, set 'classes' or 'mask_folder'; for an autoencoder, set "target": "input")");
        }
        for (const Split split : all_splits) {
            ImageEntries& entries = entries_[split];
            if (split != Split::training && !entries.empty() && !is_labelled(entries)) {
                source_.notes.push_back(
                    fmt::format("The {} split has no targets, so it serves only for prediction.",
                                name_of(split)));
                entries.clear();
            }
            for (ImageEntry& entry : entries) {
                if (!has_a_target(entry)) {
                    entry.fault =
                        has_masks_ ? "has no mask of the same name" : "is in no class's folder";
                }
            }
        }
    }

    const ImageEntries& leading_split() const {
        return *std::ranges::find_if_not(entries_.items, &ImageEntries::empty);
    }

    void count_channel_files() {
        const auto files_of = [](const ImageEntry& entry) {
            return std::ssize(entry.files.more_channels) + 1;
        };
        std::map<std::int64_t, int> counts;
        for (const ImageEntry& entry : leading_split()) {
            ++counts[files_of(entry)];
        }
        if (infers_) {
            reader_.settings.settle("channel_files",
                                    std::ranges::max_element(counts, {}, [](const auto& count) {
                                        return std::pair(count.second, count.first);
                                    })->first);
        }
        const std::int64_t due = reader_.settings.channel_files.value_or(0);
        if (due > 1) {
            source_.notes.push_back(
                fmt::format("A sample's channels are in {} files, from _0000 on; 'channel_files' "
                            "says otherwise.",
                            due));
        }
        // A volume may have all of its channels in one file, and then the input's shape is the
        // check.
        for (ImageEntries& entries : entries_.items) {
            for (ImageEntry& entry : entries) {
                const bool may_be_whole =
                    are_nifti_ && (due == 1 || !channel_name(image_stem(entry.files.image)));
                if (due > 0 && files_of(entry) != due && !may_be_whole && entry.fault.empty()) {
                    entry.fault =
                        fmt::format("has {} for its channels, where 'channel_files' is {}",
                                    counted(files_of(entry), "file"), due);
                }
            }
        }
    }

    void settle_format() {
        ImageSettings& images = reader_.settings;
        if (reads_as_stored(settings_) && input_.size() != 4) {
            images.settle("pages", "first");
        }
        const bool are_pages = !are_nifti_ && are_stacks(reader_, leading_split());
        const bool are_volumes = are_nifti_ || (are_pages && images.pages != Pages::first);
        if (are_pages) {
            images.settle("pages", "volume");
            source_.notes.push_back(
                fmt::format("Each TIFF is read as {}; 'pages' says otherwise.",
                            are_volumes ? "a volume of its pages" : "its first page alone"));
        }
        source_.format =
            are_volumes ? fmt::format("{} volumes", are_nifti_ ? "NIfTI" : "TIFF") : "images";
        source_.fit = are_volumes && (has_masks_ || !needs_targets_) ? Fit::patches : Fit::resize;
        if (needs_targets_) {
            source_.format += has_masks_ ? " with masks" : " in a folder for each class";
            source_.labelling = has_masks_ && !are_nifti_ ? Labelling::codes : Labelling::numbers;
        }
        if (images.crop > 0 && (has_masks_ || are_volumes || settings_.fit == Fit::patches)) {
            reject(
                "'crop' keeps only an image's centre, which suits no masks, patches or volumes; "
                "set it to 0");
        }
    }

    void settle_reading() {
        ImageSettings& images = reader_.settings;
        const bool converts_scans = are_nifti_ && reads_as_stored(settings_);
        reader_.channels = input_.empty() || converts_scans ? 0 : input_.front();
        if (has_masks_) {
            const TaskLabels labels = read_task_labels(reader_.root / layout_.task_folder);
            source_.classes = labels.names;
            if (labels.ignored && !reads_as_stored(settings_)) {
                images.settle("ignore_labels", PropertyValue::List{*labels.ignored});
            }
        }
        if (reads_as_stored(settings_)) {
            images.settle("background", "none");
            images.settle("smooth_masks", false);
            images.settle("alignment", "stored");
        }
        if (!are_nifti_) {
            reader_.pixels =
                settings_.pixels ? *settings_.pixels : probe_pixels(reader_, leading_split());
        }
        if (are_nifti_) {
            settle_grids();
        } else if (infers_) {
            if (!images.background && reader_.channels != 4) {
                probe_transparency(reader_, leading_split(), source_.notes);
            }
            if (has_masks_) {
                probe_masks(reader_, entries_, source_.notes);
            }
        }
    }

    void settle_grids() {
        const ImageSettings& images = reader_.settings;
        if (!images.orientation.empty() && images.orientation != "stored" &&
            !is_orientation(images.orientation)) {
            reject(R"('orientation' is "{}", but must be three letters such as "RAS", or "stored")",
                   images.orientation);
        }
        if (images.spacing && (images.spacing->size() == 2 || images.spacing->size() > 3)) {
            reject("'spacing' must be one number, or one for each of x, y and z");
        }
        if (infers_) {
            probe_grids(reader_, leading_split(), settings_.fit.value_or(source_.fit));
        }
        describe_grids(reader_, entries_, source_.notes);
    }

    const DataSettings& settings_;
    LayoutRules rules_;
    ImageReader reader_;
    Shape input_;
    bool needs_targets_;
    bool infers_;
    bool are_nifti_ = false;
    bool has_masks_ = false;
    Layout layout_;
    BySplit<ImageEntries> entries_;
    std::vector<std::string> lone_masks_;
    Source source_;
};

}  // namespace

Source read_image_folder(const DataSettings& settings, bool needs_targets) {
    return FolderReader(settings, settings.path, needs_targets).read(list_images(settings.path));
}

Source read_lone_image(const DataSettings& settings, bool needs_targets) {
    return FolderReader(settings, settings.path.parent_path(), needs_targets)
        .read(tree_of_file(settings));
}

Source read_listed_images(const DataSettings& settings, const fs::path& root,
                          const std::vector<std::string>& names) {
    return FolderReader(settings, root, false).read(names);
}

std::vector<fs::path> image_files(const DataSettings& settings) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(settings.path, ignored);
    const fs::path root = is_folder ? settings.path : settings.path.parent_path();
    Layout layout;
    try {
        layout = find_layout(is_folder ? list_images(root) : tree_of_file(settings),
                             rules_of(settings, true));
    } catch (const InputError&) {
        return {};
    }
    const fs::path task = root / layout.task_folder;
    std::vector files{label_file(task)};
    for (const Split split : all_splits) {
        files.push_back(split_list(task, split));
    }
    std::erase_if(files,
                  [&](const fs::path& file) { return !is_folder || !fs::exists(file, ignored); });
    for (const ImageGroup& group : layout.groups) {
        for (const auto* names : {&group.images, &group.masks}) {
            std::ranges::transform(*names, std::back_inserter(files),
                                   [&](const std::string& name) { return root / name; });
        }
    }
    return files;
}

}  // namespace tidemark
