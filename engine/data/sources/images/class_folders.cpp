#include "engine/data/sources/images/class_folders.h"

#include <QByteArray>
#include <algorithm>
#include <map>

#include "engine/data/labels/labels.h"
#include "engine/data/sources/images/name_words.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Groups = std::vector<const ImageGroup*>;

/// How many folders merely wrap all of the others.
std::size_t count_wrappers(const Groups& groups) {
    std::size_t depth = 0;
    while (std::ranges::all_of(groups, [&](const ImageGroup* group) {
        return group->folders.size() > depth + 1 &&
               group->folders[depth] == groups.front()->folders[depth];
    })) {
        ++depth;
    }
    return depth;
}

/// Throws if the same folders recur within those at that depth, as classes do within parts.
void check_one_level(const Groups& groups, std::size_t depth) {
    std::map<std::string, std::set<std::string>> parents;
    for (const ImageGroup* group : groups) {
        if (group->folders.size() <= depth + 1) {
            return;
        }
        parents[group->folders[depth + 1]].insert(group->folders[depth]);
    }
    std::vector<std::string> recurring;
    std::set<std::string> words;
    for (const auto& [name, above] : parents) {
        if (above.size() > 1) {
            recurring.push_back(name);
            words.insert(NameWords(name).rest);
        }
    }
    // Such as batch1 and batch2 only count a class's parts.
    const bool are_parts = words.size() == 1 && !words.contains("");
    if (recurring.size() > 1 && 2 * recurring.size() >= parents.size() && !are_parts) {
        const std::set<std::string>& outer = parents.at(recurring.front());
        reject(
            R"(its classes may be the outer folders ({}) or the inner ones ({}); set "class_folders" to "outer" or "inner")",
            joined_at_most(std::vector(outer.begin(), outer.end()), 3, ", "),
            joined_at_most(recurring, 3, ", "));
    }
}

/// Sets the class's name for each group of a split, and returns the keys of those names.
std::set<std::string> name_groups(const Layout& layout, Split split, const LayoutRules& rules,
                                  const std::set<std::string>& known,
                                  std::vector<std::string>& names) {
    Groups groups;
    for (const ImageGroup& group : layout.groups) {
        if (group.split == split && !group.folders.empty() && !group.images.empty()) {
            groups.push_back(&group);
        }
    }
    if (groups.empty()) {
        return {};
    }
    const auto find_known = [&](const ImageGroup* group) {
        return std::ranges::find_if(group->folders, [&](const std::string& name) {
            return known.contains(label_key(name));
        });
    };
    const bool has_known = std::ranges::any_of(
        groups, [&](const ImageGroup* group) { return find_known(group) != group->folders.end(); });
    const std::size_t depth = count_wrappers(groups);
    if (!has_known && !rules.settings.class_folders) {
        check_one_level(groups, depth);
    }
    const std::size_t level = depth + (rules.settings.class_folders == ClassFolders::inner ? 1 : 0);
    std::set<std::string> keys;
    for (const ImageGroup* group : groups) {
        const auto found = find_known(group);
        std::string& name = names[group - layout.groups.data()];
        name = found != group->folders.end()
                   ? *found
                   : group->folders[std::min(level, group->folders.size() - 1)];
        keys.insert(label_key(name));
    }
    return keys;
}

std::vector<std::string> name_all_groups(const Layout& layout, const LayoutRules& rules) {
    std::vector<std::string> names(layout.groups.size());
    const std::set<std::string> trained =
        name_groups(layout, Split::training, rules, rules.known_classes, names);
    for (const Split split : {Split::validation, Split::test}) {
        const std::set<std::string> own = name_groups(
            layout, split, rules, trained.empty() ? rules.known_classes : trained, names);
        // As in "test/unknown", a folder that only holds the images.
        const bool is_unlabelled =
            own.size() == 1 && !trained.empty() && !trained.contains(*own.begin());
        for (std::size_t group = 0; is_unlabelled && group < names.size(); ++group) {
            if (layout.groups[group].split == split) {
                names[group].clear();
            }
        }
    }
    return names;
}

}  // namespace

bool has_class_folders(const Layout& layout) {
    std::set<std::vector<std::string>> folders;
    std::size_t images = 0;
    for (const ImageGroup& group : layout.groups) {
        if (group.split == layout.groups.front().split && group.shared_folders > 0) {
            folders.emplace(
                group.folders.begin(),
                group.folders.begin() + static_cast<std::ptrdiff_t>(group.shared_folders));
            images += group.images.size();
        }
    }
    return folders.size() > 1 && images > folders.size();
}

ClassFolderNames name_classes(const Layout& layout, const LayoutRules& rules) {
    const std::vector<std::string> spellings = name_all_groups(layout, rules);
    std::map<std::string, std::size_t> images;
    for (std::size_t group = 0; group < spellings.size(); ++group) {
        if (!QByteArrayView(spellings[group]).isValidUtf8()) {
            reject("the name of the class folder {} is not UTF-8; rename it",
                   QByteArrayView(spellings[group])
                       .toByteArray()
                       .toPercentEncoding(" ")
                       .toStdString());
        }
        images[spellings[group]] += layout.groups[group].images.size();
    }
    images.erase("");

    // Classes that are known are matched later, and may differ in no more than their case.
    const auto key_of = [&](const std::string& name) {
        return rules.known_classes.empty() ? label_key(name) : name;
    };
    std::map<std::string, std::string> commonest;
    for (const auto& [spelling, count] : images) {
        std::string& best = commonest.try_emplace(key_of(spelling), spelling).first->second;
        best = count > images.at(best) ? spelling : best;
    }
    const auto name_of_class = [&](const std::string& spelling) {
        return rules.known_classes.empty() ? normalized_label(commonest.at(key_of(spelling)))
                                           : spelling;
    };
    ClassFolderNames classes;
    std::set<std::string> names;
    for (const auto& [spelling, count] : images) {
        const std::string name = name_of_class(spelling);
        names.insert(name);
        if (normalized_label(name) != normalized_label(spelling)) {
            classes.notes.push_back(
                fmt::format("The folders '{}' and '{}' differ only in case or spacing, and are one "
                            "class; 'classes' can list both.",
                            name, spelling));
        }
    }
    classes.names.assign(names.begin(), names.end());
    for (const std::string& spelling : spellings) {
        classes.labels.push_back(
            spelling.empty() ? -1
                             : static_cast<int>(std::ranges::lower_bound(classes.names,
                                                                         name_of_class(spelling)) -
                                                classes.names.begin()));
    }
    return classes;
}

}  // namespace tidemark
