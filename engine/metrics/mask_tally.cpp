#include "engine/metrics/mask_tally.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/core.h>

#include "engine/metrics/surface_distance.h"
#include "engine/support/statistics.h"
#include "engine/support/text.h"

namespace tidemark {

void MaskTally::add_classes(GroupNumber group, const Tensor& predicted, const Tensor& actual,
                            std::span<const double> spacing) {
    const std::span guesses = predicted.floats();
    const std::span truths = actual.floats();
    Scan& scan = scans_.emplace_back(Scan{group});
    std::vector<bool> occurs(classes_);
    for (std::size_t place = 0; place < truths.size(); ++place) {
        if (truths[place] >= 0) {
            scan.decisions += 1;
            scan.right += guesses[place] == truths[place] ? 1 : 0;
            occurs.at(std::lrint(guesses[place])) = occurs.at(std::lrint(truths[place])) = true;
        }
    }
    Mask guessed(truths.size());
    Mask present(truths.size());
    for (std::int64_t label = 1; label < classes_; ++label) {
        if (const auto own = static_cast<float>(label); occurs[label]) {
            std::ranges::transform(
                guesses, truths, guessed.begin(),
                [own](float guess, float truth) { return guess == own && truth >= 0; });
            std::ranges::transform(truths, present.begin(),
                                   [own](float truth) { return truth == own; });
            add_region(label, guessed, present, predicted.shape(), spacing);
        }
    }
}

void MaskTally::add_labels(GroupNumber group, const Tensor& predicted, const Tensor& actual,
                           std::span<const double> spacing) {
    Scan& scan = scans_.emplace_back(Scan{group});
    const std::size_t size = actual.floats().size() / classes_;
    Mask guessed(size);
    Mask present(size);
    for (std::int64_t label = 0; label < classes_; ++label) {
        for (std::size_t place = 0; place < size; ++place) {
            const float truth = actual.floats()[label * size + place];
            guessed[place] = truth >= 0 && predicted.floats()[label * size + place] > 0.5f ? 1 : 0;
            present[place] = truth > 0.5f ? 1 : 0;
            scan.decisions += truth >= 0 ? 1 : 0;
            scan.right += truth >= 0 && guessed[place] == present[place] ? 1 : 0;
        }
        add_region(label, guessed, present, without_batch(predicted.shape()), spacing);
    }
}

void MaskTally::add_region(std::int64_t label, const Mask& predicted, const Mask& actual,
                           const Shape& size, std::span<const double> spacing) {
    using Limits = std::numeric_limits<double>;
    const auto guessed = static_cast<double>(std::ranges::count(predicted, 1));
    const auto present = static_cast<double>(std::ranges::count(actual, 1));
    if (guessed + present == 0) {
        return;
    }
    const auto shared = static_cast<double>(
        std::inner_product(predicted.begin(), predicted.end(), actual.begin(), std::int64_t{0}));
    SurfaceDistances distances{Limits::quiet_NaN(), Limits::quiet_NaN()};
    if (!spacing.empty()) {
        has_distances_ = true;
        distances = guessed > 0 && present > 0
                        ? measure_surfaces(predicted, actual, size, spacing)
                        : SurfaceDistances{Limits::infinity(), Limits::infinity()};
    }
    const double dice = present > 0 ? 2 * shared / (guessed + present) : Limits::quiet_NaN();
    regions_.push_back({{std::ssize(scans_) - 1, label, dice, distances.hd95, distances.assd},
                        shared,
                        guessed + present});
}

double MaskTally::mean_by_scan(double ScanFigures::* figure, const GroupWeights& weights) const {
    FiniteMean over_scans;
    for (auto region = regions_.begin(); region != regions_.end();) {
        const std::int64_t sample = region->figures.sample;
        FiniteMean over_classes;
        for (; region != regions_.end() && region->figures.sample == sample; ++region) {
            over_classes.add(region->figures.*figure);
        }
        over_scans.add(over_classes.value(), weights[scans_[sample].group]);
    }
    return over_scans.value();
}

Figures MaskTally::figures(const GroupWeights& weights, bool /*thorough*/) const {
    FiniteMean accuracy;
    for (const auto& [group, decisions, right] : scans_) {
        accuracy.add(right / decisions, weights[group] * decisions);
    }
    std::vector<Region> pooled(classes_);
    for (const Region& region : regions_) {
        const double weight = weights[scans_[region.figures.sample].group];
        pooled[region.figures.label].shared += weight * region.shared;
        pooled[region.figures.label].both += weight * region.both;
    }
    FiniteMean dice;
    for (const Region& region : pooled) {
        dice.add(2 * region.shared / region.both);
    }
    Figures found{{"accuracy", accuracy.value()},
                  {"dice", dice.value()},
                  {"scan_dice", mean_by_scan(&ScanFigures::dice, weights)}};
    if (has_distances_) {
        found.insert(found.end(), {{"hd95", mean_by_scan(&ScanFigures::hd95, weights)},
                                   {"assd", mean_by_scan(&ScanFigures::assd, weights)}});
    }
    return found;
}

void MaskTally::add_details(Report& report) const {
    std::ranges::transform(regions_, std::back_inserter(report.scans), &Region::figures);
    const auto lacks_a_side = [](const ScanFigures& scan) { return std::isinf(scan.hd95); };
    if (const std::int64_t count = std::ranges::count_if(report.scans, lacks_a_side); count > 0) {
        report.notes.push_back(
            fmt::format("The mean distances leave out {} in which only the truth or only the "
                        "prediction has a class.",
                        counted(count, "case")));
    }
}

}  // namespace tidemark
