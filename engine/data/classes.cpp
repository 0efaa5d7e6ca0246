#include "engine/data/classes.h"

#include <algorithm>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Larger integers are taken for quantities, not for classes.
constexpr float most_classes = 1'000'000;
constexpr std::size_t most_mask_codes = 200;

bool is_numbered(const std::vector<std::string>& names) {
    return std::ranges::all_of(names, [&](const std::string& name) {
        return name == std::to_string(&name - names.data());
    });
}

Classes numbered_classes(std::vector<std::string> names, float highest) {
    while (static_cast<float>(names.size()) <= highest) {
        names.push_back(std::to_string(names.size()));
    }
    return {std::move(names)};
}

Classes coded_classes(const std::set<float>& labels) {
    if (labels.size() > most_mask_codes) {
        reject(
            "its masks hold {} different values, which cannot all be classes; save masks as PNG, "
            "with no smoothing",
            format_count(std::ssize(labels)));
    }
    std::vector codes(labels.begin(), labels.end());
    std::ranges::stable_sort(codes, {}, [](float code) { return std::abs(code); });
    Classes classes;
    for (const float code : codes) {
        classes.numbers[code] = static_cast<float>(classes.names.size());
        classes.names.push_back(code < 0 ? fmt::format("#{:06x}", static_cast<int>(-code))
                                         : fmt::format("{}", code));
    }
    return classes;
}

Classes own_classes(const Source& source, const std::set<float>& labels) {
    const float lowest = *labels.begin();
    const float highest = *labels.rbegin();
    // Masks of 0, 1 and 3 lack a class, but masks of 0 and 255 do not lack 254.
    const bool are_sparse = highest >= std::max(32.0f, 2 * static_cast<float>(labels.size()));
    if (source.labelling == Labelling::codes &&
        (lowest < 0 || are_sparse || labels.size() > most_mask_codes)) {
        return coded_classes(labels);
    }
    return lowest < 0 || highest >= most_classes ? Classes{}
                                                 : numbered_classes(source.classes, highest);
}

}  // namespace

float Classes::number_of(float label) const {
    const auto found = numbers.find(label);
    if (numbers.empty() ? label < 0 || label >= static_cast<float>(names.size())
                        : found == numbers.end()) {
        reject("has changed since the data was loaded: {} is no class", label);
    }
    return numbers.empty() ? label : found->second;
}

Classes find_classes(const Source& source, const std::map<float, std::int64_t>& counts,
                     const DataSettings& settings) {
    std::set<float> labels;
    for (const auto& [label, count] : counts) {
        labels.insert(label);
    }
    const std::vector<std::string> fixed = settings.description.value_or(DataDescription{}).classes;
    Classes own = labels.empty() ? Classes{} : own_classes(source, labels);
    if (fixed.empty() || own.names.empty() || own.names == fixed) {
        return own;
    }
    Classes matched{fixed};
    for (const float label : labels) {
        const std::string& name = own.names.at(static_cast<std::size_t>(own.number_of(label)));
        if (const auto found = std::ranges::find(fixed, name); found != fixed.end()) {
            matched.numbers[label] = static_cast<float>(found - fixed.begin());
        } else if (is_numbered(own.names) || is_numbered(fixed)) {
            return own;  // one side has no names to go by
        } else {
            reject("has a class that the model was not made for: {}",
                   unknown_name("class", name, {fixed.begin(), fixed.end()}));
        }
    }
    return matched;
}

}  // namespace tidemark
