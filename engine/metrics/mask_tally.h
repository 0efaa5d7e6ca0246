#pragma once

#include "engine/ir/tensor.h"
#include "engine/metrics/tally.h"

namespace tidemark {

/// For segmentation. The figures by scan are MONAI's: the mean over a scan's classes, without the
/// background, and then over scans.
class MaskTally final : public Tally {
public:
    explicit MaskTally(std::int64_t classes) : classes_(classes) {}

    // One of these serves for all samples. What is negative in `actual` is left out. Without a
    // spacing for each axis, no distance is measured.

    /// Both have a class at each position.
    void add_classes(GroupNumber group, const Tensor& predicted, const Tensor& actual,
                     std::span<const double> spacing);
    /// Both have a channel for each label, which is there if its value is above 0.5.
    void add_labels(GroupNumber group, const Tensor& predicted, const Tensor& actual,
                    std::span<const double> spacing);

    Figures figures(const GroupWeights& weights, bool thorough) const override;
    std::int64_t cost() const override { return std::ssize(scans_) + std::ssize(regions_); }
    void add_details(Report& report) const override;

private:
    struct Scan {
        GroupNumber group = 0;
        double decisions = 0;
        double right = 0;
    };

    /// A class that a scan or its prediction has.
    struct Region {
        ScanFigures figures;
        double shared = 0;
        /// The true and the predicted positions, added up.
        double both = 0;
    };

    using Mask = std::vector<std::uint8_t>;

    void add_region(std::int64_t label, const Mask& predicted, const Mask& actual,
                    const Shape& size, std::span<const double> spacing);
    double mean_by_scan(double ScanFigures::* figure, const GroupWeights& weights) const;

    std::int64_t classes_;
    bool has_distances_ = false;
    std::vector<Scan> scans_;
    /// In the order of their scans.
    std::vector<Region> regions_;
};

}  // namespace tidemark
