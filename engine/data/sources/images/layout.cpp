#include "engine/data/sources/images/layout.h"

#include <algorithm>
#include <map>

#include "engine/data/labels/labels.h"
#include "engine/data/sources/images/image_reader.h"
#include "engine/data/sources/images/name_words.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

struct Subfolder {
    const FolderTree* tree;
    NameWords words;
};

using Subfolders = std::vector<Subfolder>;

template <class Test>
Subfolders those(Subfolders folders, const Test& test) {
    std::erase_if(folders, [&](const Subfolder& folder) { return !test(folder); });
    return folders;
}

/// Those with the fewest other words in their names, and then with the most usual word.
Subfolders plainest(Subfolders folders, std::optional<std::size_t> NameWords::* rank) {
    const auto order = [&](const Subfolder& folder) {
        return std::pair(folder.words.rest.size(), (folder.words.*rank).value_or(0));
    };
    // Each split may have folders of its own.
    return those(folders, [&](const Subfolder& folder) {
        return std::ranges::none_of(folders, [&](const Subfolder& other) {
            return other.words.split == folder.words.split && order(other) < order(folder);
        });
    });
}

bool share_a_subfolder(const FolderTree& one, const FolderTree& other) {
    return std::ranges::any_of(other.folders, [&](const FolderTree& inner) {
        return std::ranges::binary_search(one.folders, inner.name(), {}, &FolderTree::name);
    });
}

bool repeats_its_siblings(const FolderTree& parent, const FolderTree& folder) {
    return !folder.folders.empty() &&
           std::ranges::all_of(folder.folders, [&](const FolderTree& inner) {
               return inner.name() != folder.name() &&
                      std::ranges::binary_search(parent.folders, inner.name(), {},
                                                 &FolderTree::name);
           });
}

/// The folders that are splits. Their names differ in nothing else, or their contents give them
/// away.
Subfolders find_splits(const Subfolders& all) {
    Subfolders named =
        those(all, [](const Subfolder& folder) { return folder.words.split.has_value(); });
    std::map<std::string, std::set<std::optional<Split>>> splits_by_rest;
    for (const Subfolder& folder : named) {
        splits_by_rest[folder.words.rest].insert(folder.words.split);
    }
    for (const auto& entry : splits_by_rest) {
        if (entry.second.size() > 1) {
            // A split that is missing from the set may still be there under a longer name.
            return those(named, [&](const Subfolder& folder) {
                return folder.words.rest == entry.first ||
                       !entry.second.contains(folder.words.split);
            });
        }
    }
    const auto is_surely_a_split = [&](const Subfolder& folder) {
        if (all.size() == 1) {
            return folder.words.rest.empty() || !folder.tree->folders.empty();
        }
        const auto is_alike = [&](const Subfolder& other) {
            return other.tree != folder.tree && share_a_subfolder(*folder.tree, *other.tree);
        };
        const auto is_flat = [&](const Subfolder& other) {
            return other.words.split || other.tree->folders.empty();
        };
        const bool has_classes =
            folder.tree->folders.size() > 1 ||
            (folder.tree->folders.size() == 1 && folder.tree->folders.front().folders.size() > 1);
        return folder.words.split == Split::training && has_classes &&
               (std::ranges::any_of(all, is_alike) || std::ranges::all_of(all, is_flat));
    };
    return std::ranges::any_of(named, is_surely_a_split) ? plainest(named, &NameWords::image_rank)
                                                         : Subfolders{};
}

/// Moves the masks that lie beside their images.
void part_masks(ImageGroup& group) {
    const auto says_mask = [](const std::string& file) {
        return NameWords(image_stem(file)).mask_rank.has_value();
    };
    std::vector<std::string> plain;
    std::vector<std::string> worded;
    std::ranges::partition_copy(group.images, std::back_inserter(worded), std::back_inserter(plain),
                                says_mask);
    if (worded.empty()) {
        return;
    }
    std::set<std::string> keys;
    for (const std::string& file : plain) {
        keys.insert(sample_key(image_stem(file)));
    }
    const auto partnered = std::ranges::count_if(worded, [&](const std::string& file) {
        return keys.contains(sample_key(image_stem(file))) ||
               keys.contains(sample_key_before_mask(image_stem(file)));
    });
    if (2 * partnered >= std::ssize(worded)) {
        group.images = std::move(plain);
        group.masks = std::move(worded);
    }
}

class LayoutWalker {
public:
    explicit LayoutWalker(const LayoutRules& rules) : rules_(rules) {}

    Layout walk(const FolderTree& tree) && {
        visit(tree, {});
        return std::move(layout_);
    }

private:
    enum class Side { both, images, masks };

    /// What the folders on the way have said.
    struct Place {
        ImageGroup group;
        Side side = Side::both;
        /// Keeps "train1" and "train2" apart, as their files may have the same names.
        std::string part;
        bool is_plain = false;
    };

    bool is_class(const FolderTree& folder) const {
        return rules_.known_classes.contains(label_key(folder.name()));
    }

    void visit(const FolderTree& tree, const Place& place) {
        Subfolders all;
        for (const FolderTree& folder : tree.folders) {
            all.push_back({&folder, NameWords(folder.name())});
        }
        const bool are_classes = std::ranges::all_of(tree.folders, [&](const FolderTree& folder) {
            return is_class(folder) &&
                   std::ranges::none_of(folder.folders,
                                        [&](const FolderTree& inner) { return is_class(inner); });
        });
        const bool is_visited = !are_classes && !place.is_plain &&
                                ((place.side == Side::both && visit_sides(tree, all, place)) ||
                                 visit_splits(tree, all, place));
        if (!is_visited) {
            visit_plain(tree, all, place);
        }
    }

    Subfolders find_masks(const Subfolders& all, const Place& place) const {
        const std::string& stated = rules_.settings.mask_folder;
        if (std::ranges::any_of(
                all, [&](const Subfolder& folder) { return folder.tree->name() == stated; })) {
            // The other splits' masks have names like it.
            const NameWords like(stated);
            return those(all, [&](const Subfolder& folder) {
                const NameWords& words = folder.words;
                return folder.tree->name() == stated ||
                       (like.mask_rank && words.mask_rank == like.mask_rank &&
                        words.rest == like.rest && words.split != like.split);
            });
        }
        const bool may_be_classes = rules_.expects_classes && place.group.folders.empty();
        return plainest(those(all,
                              [&](const Subfolder& folder) {
                                  return folder.words.mask_rank &&
                                         (folder.words.is_surely_masks || !may_be_classes);
                              }),
                        &NameWords::mask_rank);
    }

    /// A folder of masks beside one of images, or beside the images themselves.
    bool visit_sides(const FolderTree& tree, const Subfolders& all, const Place& place) {
        const Subfolders masks = find_masks(all, place);
        if (masks.empty()) {
            return false;
        }
        const Subfolder& first = masks.front();
        const Subfolders others = those(all, [&](const Subfolder& folder) {
            return !folder.words.mask_rank && folder.tree != first.tree;
        });
        Subfolders images =
            plainest(those(others,
                           [&](const Subfolder& folder) {
                               return folder.words.image_rank ||
                                      (first.words.split && first.words.rest.empty() &&
                                       folder.words.split && folder.words.rest.empty());
                           }),
                     &NameWords::image_rank);
        const bool is_sure = (first.words.is_surely_masks && first.words.rest.empty()) ||
                             first.tree->name() == rules_.settings.mask_folder ||
                             rules_.settings.layout == FolderLayout::masks;
        const bool has_own = images.empty() && is_sure && others.empty() && !tree.images.empty();
        if (images.empty() && is_sure && others.size() == 1) {
            images = others;
        }
        if (images.empty() && !has_own) {
            return false;
        }
        layout_.task_folder = tree.path;
        if (layout_.mask_folder.empty()) {
            layout_.mask_folder = first.tree->name();
        }
        layout_.is_voc = layout_.is_voc || first.tree->name().starts_with("SegmentationClass");
        Place inner = place;
        inner.group.shared_folders = inner.group.folders.size();
        inner.side = Side::images;
        add(tree, has_own ? inner : std::optional<Place>());
        enter(images, inner);
        inner.side = Side::masks;
        enter(masks, inner);
        images.insert(images.end(), masks.begin(), masks.end());
        leave_out_others(tree, all, images, true);
        return true;
    }

    bool visit_splits(const FolderTree& tree, const Subfolders& all, const Place& place) {
        const Subfolders splits = find_splits(all);
        if (splits.empty() ||
            (all.size() == 1 && !tree.images.empty() && place.side != Side::both)) {
            return false;
        }
        add(tree, std::nullopt);
        enter(splits, place);
        leave_out_others(tree, all, splits, false);
        return true;
    }

    void visit_plain(const FolderTree& tree, const Subfolders& all, const Place& place) {
        add(tree, place);
        for (const auto* strays : {&tree.stray_files, &tree.stray_folders}) {
            layout_.strays.insert(layout_.strays.end(), strays->begin(), strays->end());
        }
        for (const auto& [folder, words] : all) {
            Place inner = place;
            if (words.split && words.rest.empty() && !rules_.takes_classes_whole &&
                repeats_its_siblings(tree, *folder)) {
                inner.group.split = *words.split;  // as in cat, dog, test/cat, test/dog
                visit(*folder, inner);
                continue;
            }
            // As in "annotations/trimaps", a second word for the same thing.
            if (place.side == Side::both || all.size() > 1 ||
                !(words.mask_rank || words.image_rank)) {
                inner.group.folders.push_back(folder->name());
            }
            inner.is_plain = place.is_plain || (rules_.takes_classes_whole && is_class(*folder));
            visit(*folder, inner);
        }
    }

    void enter(const Subfolders& folders, const Place& place) {
        for (const auto& [folder, words] : folders) {
            Place inner = place;
            if (words.split) {
                inner.group.split = *words.split;
                inner.group.is_of_a_task = words.image_rank.has_value();
                inner.part += words.digits;
            }
            visit(*folder, inner);
        }
    }

    void leave_out_others(const FolderTree& tree, const Subfolders& all, const Subfolders& used,
                          bool may_be_masks) {
        for (const auto& [folder, words] : all) {
            if (std::ranges::count(used, folder, &Subfolder::tree) > 0) {
                continue;
            }
            if (rules_.takes_unused && !(may_be_masks && words.mask_rank)) {
                visit(*folder, aside(*folder));
            } else {
                layout_.unused.push_back(folder->path.string());
            }
        }
        layout_.unused.insert(layout_.unused.end(), tree.stray_folders.begin(),
                              tree.stray_folders.end());
    }

    static Place aside(const FolderTree& tree) {
        return {.group = {.split = Split::test}, .part = "/" + tree.path.string()};
    }

    /// The folder's own images. Without a place, they are no part of the layout.
    void add(const FolderTree& tree, const std::optional<Place>& given) {
        if (tree.images.empty()) {
            return;
        }
        const Place place = given.value_or(aside(tree));
        std::vector<std::string>* files = &layout_.unused;
        ImageGroup* group = nullptr;
        if (given || rules_.takes_unused) {
            const auto [entry, is_new] = groups_.try_emplace(
                {place.group.split, place.part, label_key(joined(place.group.folders, "/")),
                 place.side == Side::both ? tree.path.string() : ""},
                layout_.groups.size());
            group =
                is_new ? &layout_.groups.emplace_back(place.group) : &layout_.groups[entry->second];
            files = place.side == Side::masks ? &group->masks : &group->images;
        }
        for (const std::string& name : tree.images) {
            files->push_back((tree.path / name).string());
        }
        if (group != nullptr && place.side == Side::both && !place.is_plain) {
            group->shared_folders = group->folders.size();
            part_masks(*group);
        }
    }

    const LayoutRules& rules_;
    Layout layout_;
    /// Each group's place in the layout. Only images and masks that have parted meet in one.
    std::map<std::tuple<Split, std::string, std::string, std::string>, std::size_t> groups_;
};

}  // namespace

Layout find_layout(const FolderTree& tree, const LayoutRules& rules) {
    return LayoutWalker(rules).walk(tree);
}

}  // namespace tidemark
