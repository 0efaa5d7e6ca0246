#include "engine/data/labels/binary_masks.h"

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// A void outline lies around objects. A label that mostly comes without them is the objects.
void check_one_foreground(const Source& source, const BySplit<SplitScan>& scans, float low,
                          float high) {
    std::string with_low;
    std::string with_high;
    std::int64_t balance = 0;
    for (const Split split : all_splits) {
        for (const ScannedSample& sample : scans[split].samples) {
            const std::vector<MaskLabel> labels = scans[split].labels_of(sample);
            const bool has_low = std::ranges::count(labels, low, &MaskLabel::label) > 0;
            const bool has_high = std::ranges::count(labels, high, &MaskLabel::label) > 0;
            if (has_low && with_low.empty()) {
                with_low = source.splits[split].name(sample.index);
            } else if (!has_low && has_high) {
                with_high = source.splits[split].name(sample.index);
            }
            if (has_high) {
                balance += has_low ? -1 : 1;
            }
        }
    }
    if (balance > 0) {
        reject(
            R"(the mask of {0} has {1}, but that of {2} has only 0 and {3}; save them alike or, if {3} is unlabelled, set "ignore_labels": [{3}])",
            with_low, low, with_high, high);
    }
}

}  // namespace

void check_binary_masks(const Source& source, const BySplit<SplitScan>& scans,
                        const std::map<float, std::int64_t>& labels, const DataSettings& settings) {
    const bool is_stated = settings.images.ignore_labels || settings.images.smooth_masks ||
                           !settings.images.class_values.empty() ||
                           source.settings.contains("ignore_labels") || !source.classes.empty();
    if (is_stated || !labels.contains(0) || settings.head.targets == Targets::values) {
        return;
    }
    for (const auto& [low, high] :
         {std::pair{1.0f, 255.0f}, {1.0f, 65'535.0f}, {255.0f, 65'535.0f}}) {
        if (labels.size() == 3 && labels.contains(low) && labels.contains(high)) {
            check_one_foreground(source, scans, low, high);
        }
    }
    std::int64_t shades = 0;
    for (const auto& [label, count] : labels) {
        shades += label == 0 || label == 255 ? 0 : count;
    }
    if (labels.size() >= 10 && labels.contains(255) && 20 * shades < labels.at(255)) {
        reject(
            R"(its masks hold 0 and 255, and {} in between as well; if those are blur, set "smooth_masks": true and "class_values": [0, 255])",
            counted(std::ssize(labels) - 2, "rare value"));
    }
}

}  // namespace tidemark
