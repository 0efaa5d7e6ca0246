#include "engine/data/labels/classes.h"

#include <algorithm>
#include <cmath>

#include "engine/data/labels/labels.h"
#include "engine/data/labels/void_labels.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Larger integers are taken for quantities, not for classes.
constexpr float max_classes = 1'000'000;
constexpr std::size_t max_mask_codes = 200;

using ClassNames = std::vector<std::string>;

bool is_numbered(const ClassNames& names) {
    return std::ranges::all_of(names, [&](const std::string& name) {
        return name == std::to_string(&name - names.data());
    });
}

/// Whether a name is only a label's value, such as "3" or "#800000".
bool is_numeral(const std::string& name) {
    return parse_finite(name).has_value() || (name.size() == 7 && name.starts_with('#'));
}

/// Finds a class by its name as it is spelled, or else by its key.
class ClassIndex {
public:
    explicit ClassIndex(const ClassNames& names) {
        for (std::size_t number = 0; number < names.size(); ++number) {
            by_name_.emplace(names[number], number);
            by_key_.emplace(label_key(names[number]), number);
        }
    }

    std::optional<std::size_t> find(const std::string& name) const {
        if (const auto found = by_name_.find(name); found != by_name_.end()) {
            return found->second;
        }
        const auto found = by_key_.find(label_key(name));
        return found == by_key_.end() ? std::nullopt : std::optional(found->second);
    }

private:
    std::map<std::string, std::size_t> by_name_;
    std::map<std::string, std::size_t> by_key_;
};

class ClassFinder {
public:
    ClassFinder(const Source& source, const DataSettings& settings, std::set<float> labels)
        : source_(source),
          settings_(settings),
          // What the reader has inferred comes on top of what it was given.
          images_(source.settings),
          is_trained_(settings.description && !settings.is_fine_tuning),
          given_(given_classes(settings)),
          index_(given_),
          labels_(std::move(labels)) {
        for (const auto& [key, value] : settings.images.settled) {
            images_.settle(key, value);
        }
    }

    Classes find() && {
        if (settings_.head.targets != Targets::values) {
            set_voids_aside();
        }
        Classes classes = own_classes();
        if (classes.names.empty()) {
            return {};
        }
        check_variety();
        if (!given_.empty()) {
            classes = matched(classes);
        } else if (settings_.description && !settings_.description->classes.empty()) {
            classes = for_fine_tuning(classes, settings_.description->classes);
        } else if (is_trained_ && values_.empty() && settings_.head.targets == Targets::classes) {
            classes = by_output_number(classes);
        }
        record(classes);
        classes.notes = std::move(notes_);
        return classes;
    }

private:
    std::string value_name(float label) const {
        return source_.labelling == Labelling::codes
                   ? colour_or_level_name(label)
                   : std::to_string(static_cast<std::int64_t>(std::clamp(label, -1e18f, 1e18f)));
    }

    std::string own_name(float label) const {
        return label >= 0 && label < static_cast<float>(source_.classes.size())
                   ? source_.classes[static_cast<std::size_t>(label)]
                   : value_name(label);
    }

    bool is_known_class(float label) const {
        const auto named = static_cast<float>(std::max(source_.classes.size(), given_.size()));
        return (label >= 0 && label < named) || index_.find(value_name(label)).has_value() ||
               std::ranges::count(images_.class_values, label) > 0;
    }

    void set_voids_aside() {
        if (images_.ignore_labels) {
            voids_.insert(images_.ignore_labels->begin(), images_.ignore_labels->end());
        }
        // A list of the user's is the last word. A run's cannot know what other data will hold.
        const bool is_final = is_trained_ ? images_.ignore_labels && voids_.empty()
                                          : settings_.images.ignore_labels.has_value();
        if (!is_final) {
            for (const float label : customary_voids(labels_, source_.labelling)) {
                if (!is_known_class(label)) {
                    voids_.insert(label);
                }
            }
        }
        ClassNames present;
        for (const float label : voids_) {
            if (labels_.erase(label) > 0) {
                present.push_back(value_name(label));
            }
        }
        if (labels_.empty()) {
            reject("has no labels but {}, which 'ignore_labels' leaves out", joined(present, ", "));
        }
        if (!present.empty()) {
            notes_.push_back(fmt::format(
                "The label {} is no class, and is left out of the loss and the metrics; "
                "'ignore_labels' says otherwise.",
                joined_at_most(present, 5, ", ")));
        }
    }

    /// The value of each class, where labels are not the classes' numbers; else empty.
    std::vector<float> find_values() const {
        const auto is_listed = [&](float label) {
            return std::ranges::count(images_.class_values, label) > 0;
        };
        if (std::ranges::all_of(labels_, is_listed)) {
            return images_.class_values;
        }
        if (!images_.class_values.empty() && !is_trained_) {
            reject("has the label {}, which is none of the 'class_values'",
                   value_name(*std::ranges::find_if_not(labels_, is_listed)));
        }
        const bool is_negative = *labels_.begin() < 0;
        if (source_.labelling == Labelling::codes) {
            if (labels_.size() > max_mask_codes) {
                reject(
                    "its masks hold {} different values, which cannot all be classes; if they are "
                    "smoothed, set 'smooth_masks' and list the true ones in 'class_values'",
                    format_count(std::ssize(labels_)));
            }
            std::vector values(labels_.begin(), labels_.end());
            std::ranges::stable_sort(values, {}, [](float label) { return std::abs(label); });
            return is_negative || are_sparse(labels_) ? values : std::vector<float>{};
        }
        const bool is_binary = labels_ == std::set{0.0f, 255.0f} && source_.classes.size() < 256 &&
                               given_.size() < 256;
        return settings_.head.targets != Targets::values && (is_negative || is_binary)
                   ? std::vector(labels_.begin(), labels_.end())
                   : std::vector<float>{};
    }

    Classes own_classes() {
        values_ = find_values();
        Classes own;
        for (const float value : values_) {
            own.numbers[value] = static_cast<float>(own.names.size());
            own.names.push_back(own_name(value));
        }
        if (!values_.empty() || *labels_.begin() < 0 || *labels_.rbegin() >= max_classes) {
            return own;
        }
        own.names = source_.classes;
        // A void label at the end of the names leaves no empty class behind, nor does a gap below
        // it.
        const auto is_spare = [&](float label) {
            return voids_.contains(label) ||
                   (!voids_.empty() && own_name(label) == value_name(label));
        };
        while (!own.names.empty() && is_spare(static_cast<float>(own.names.size() - 1))) {
            own.names.pop_back();
        }
        while (static_cast<float>(own.names.size()) <= *labels_.rbegin()) {
            own.names.push_back(own_name(static_cast<float>(own.names.size())));
        }
        return own;
    }

    void check_variety() const {
        const bool are_classes =
            settings_.head.targets != Targets::values || !source_.classes.empty();
        const bool is_test = is_trained_ && (!given_.empty() || source_.classes.empty());
        if (labels_.size() == 1 && are_classes && !is_test) {
            reject("has only one class, '{}', and so nothing to tell apart",
                   own_name(*labels_.begin()));
        }
    }

    /// Empty if the names lack one of the data's classes.
    std::optional<Classes> by_name(const ClassNames& names) {
        const ClassIndex index(names);
        Classes classes{names};
        ClassNames respelled;
        for (const float label : labels_) {
            std::optional<std::size_t> number = index.find(own_name(label));
            if (number && normalized_label(names[*number]) != normalized_label(own_name(label))) {
                respelled.push_back(fmt::format("'{}' as '{}'", own_name(label), names[*number]));
            }
            // A model may know a mask's class only by its value.
            if (!number && images_.layout == FolderLayout::masks) {
                number = index.find(value_name(label));
            }
            if (!number) {
                return std::nullopt;
            }
            classes.numbers[label] = static_cast<float>(*number);
        }
        if (!respelled.empty()) {
            notes_.push_back(
                fmt::format("Taken as the same class: {}.", joined_at_most(respelled, 5, ", ")));
        }
        return classes;
    }

    /// Where one side has only numbers, their order is all there is to go by. Empty if it cannot
    /// be.
    std::optional<Classes> by_order(const Classes& own) const {
        const bool has_names = !std::ranges::all_of(own.names, is_numeral);
        const bool are_given_named = !std::ranges::all_of(given_, is_numeral);
        const bool are_numbers = is_numbered(own.names);
        // A table's codes have no order that its words could be trusted to follow.
        if ((has_names || !source_.columns.empty()) && are_given_named) {
            return std::nullopt;
        }
        // Masks of 0 and 1 may meet a model of 0 and 255. Labels of 1 and 2 do not suit one of 3
        // and 7.
        const bool are_given_places = are_given_named || is_numbered(given_) ||
                                      !images_.class_values.empty() ||
                                      source_.labelling == Labelling::codes;
        const bool are_other_numbers =
            !has_names && !are_numbers && values_.empty() && !are_given_named;
        const bool fits =
            own.names.size() == given_.size() || (are_numbers && own.names.size() < given_.size());
        return fits && are_given_places && !are_other_numbers
                   ? std::optional(Classes{given_, own.numbers})
                   : std::nullopt;
    }

    Classes matched(const Classes& own) {
        if (std::set(given_.begin(), given_.end()).size() < given_.size() &&
            !settings_.classes.empty()) {
            reject("'classes' has a name twice");
        }
        // A model may have outputs for numbers that its training data never reached.
        if (own.names == given_ || (settings_.classes.empty() && is_numbered(given_) &&
                                    is_numbered(own.names) && own.names.size() > given_.size())) {
            return own;
        }
        if (std::optional<Classes> named = by_name(given_)) {
            return *std::move(named);
        }
        if (std::optional<Classes> ordered = by_order(own)) {
            ClassNames pairs;
            for (std::size_t number = 0; number < own.names.size(); ++number) {
                pairs.push_back(fmt::format("{} as {}", own.names[number], given_[number]));
            }
            notes_.push_back(
                fmt::format("The data's classes are taken for the model's in their order: {}.",
                            joined_at_most(pairs, 10, ", ")));
            return *std::move(ordered);
        }
        const auto stranger = std::ranges::find_if(
            labels_, [&](float label) { return !index_.find(own_name(label)); });
        const bool needs_head = settings_.classes.empty() && settings_.may_rescale;
        reject("has a class that {}: {}{}",
               settings_.classes.empty() ? "the model was not made for" : "'classes' lacks",
               unknown_name("class", own_name(*stranger), {given_.begin(), given_.end()}),
               needs_head ? "\nA published model gets a head for new classes when it is imported "
                            "with --classes auto"
                          : "");
    }

    /// A model that names no classes, as an imported one, knows the class "7" as its output 7.
    Classes by_output_number(const Classes& own) {
        ClassNames outputs(is_numbered(own.names) ? 0 : settings_.head.size.value_or(0));
        for (std::size_t number = 0; number < outputs.size(); ++number) {
            outputs[number] = std::to_string(number);
        }
        return by_name(outputs).value_or(own);
    }

    Classes for_fine_tuning(const Classes& own, const ClassNames& earlier) {
        if (std::optional<Classes> named = by_name(earlier)) {
            return *std::move(named);
        }
        notes_.push_back(
            fmt::format("The data's classes replace those that the weights were trained on: {}.",
                        joined_at_most(earlier, 5, ", ")));
        return own;
    }

    void record(Classes& classes) const {
        // They say which label each class has only if the classes are in their order.
        if (values_.size() == classes.names.size() &&
            std::ranges::all_of(classes.numbers, [&](const auto& entry) {
                return values_[static_cast<std::size_t>(entry.second)] == entry.first;
            })) {
            classes.settings["class_values"] = labels_as_setting(values_);
        }
        if (voids_.empty()) {
            return;
        }
        classes.settings["ignore_labels"] = labels_as_setting({voids_.begin(), voids_.end()});
        if (classes.numbers.empty()) {
            for (const float label : labels_) {
                classes.numbers[label] = label;
            }
        }
        for (const float label : voids_) {
            classes.numbers[label] = -1;
        }
    }

    const Source& source_;
    const DataSettings& settings_;
    ImageSettings images_;
    bool is_trained_;
    ClassNames given_;
    ClassIndex index_;
    /// Without the void ones.
    std::set<float> labels_;
    std::set<float> voids_;
    std::vector<float> values_;
    std::vector<std::string> notes_;
};

}  // namespace

float Classes::number_of(float label) const {
    const auto found = numbers.find(label);
    if (numbers.empty() ? label < 0 || label >= static_cast<float>(names.size())
                        : found == numbers.end()) {
        reject("has changed since the data was loaded: {} is no class", label);
    }
    return numbers.empty() ? label : found->second;
}

std::string colour_or_level_name(float label) {
    return label < 0 ? fmt::format("#{:06x}", static_cast<int>(-label)) : fmt::format("{}", label);
}

PropertyValue labels_as_setting(const std::vector<float>& labels) {
    PropertyValue::List list;
    for (const float label : labels) {
        list.emplace_back(static_cast<std::int64_t>(std::clamp(label, -0x1p24f, 0x1p24f)));
    }
    return list;
}

std::vector<std::string> given_classes(const DataSettings& settings) {
    return settings.classes.empty() && settings.description && !settings.is_fine_tuning
               ? settings.description->classes
               : settings.classes;
}

Classes find_classes(const Source& source, const std::map<float, std::int64_t>& counts,
                     const DataSettings& settings) {
    std::set<float> labels;
    for (const auto& [label, count] : counts) {
        labels.insert(label);
    }
    return labels.empty() ? Classes{} : ClassFinder(source, settings, std::move(labels)).find();
}

}  // namespace tidemark
