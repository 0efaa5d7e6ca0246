#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What can be said of predictions beside their truth. A figure that is not defined is NaN.

namespace tidemark {

struct Interval95 {
    double low = 0;
    double high = 0;
};

struct Figure {
    /// As scripts know it: "roc_auc".
    std::string_view name;
    double value = 0;
    std::optional<Interval95> interval;
    /// What always guessing the commonest class, or the mean, would score.
    std::optional<double> baseline;
};

using Figures = std::vector<Figure>;

/// What follows if every score from the threshold up counts as positive.
struct CurvePoint {
    double threshold = 0;
    double false_positive_rate = 0;
    double recall = 0;
    double precision = 1;
};

/// One class against the rest.
struct ClassCurve {
    std::int64_t label = 0;
    double roc_auc = 0;
    double average_precision = 0;
    /// From the highest threshold down. Of many, an even selection.
    std::vector<CurvePoint> points;
};

struct CalibrationBin {
    std::int64_t count = 0;
    /// The mean of the predicted probabilities, and how often the event came about.
    double probability = 0;
    double frequency = 0;
};

struct TargetFigures {
    double mae = 0;
    double rmse = 0;
    double r2 = 0;
};

/// One class in one image or volume. The distances are infinite if only one side has the class.
struct ScanFigures {
    std::int64_t sample = 0;
    std::int64_t label = 0;
    /// NaN if the truth lacks the class.
    double dice = 0;
    double hd95 = 0;
    double assd = 0;
};

struct Report {
    Figures figures;
    /// How many resamples the intervals come from.
    std::int64_t resamples = 0;
    std::vector<ClassCurve> curves;
    /// Those that are not empty, of ten equal ones.
    std::vector<CalibrationBin> calibration;
    /// For two classes: a threshold at which F1 is highest.
    std::optional<double> best_threshold;
    /// By channel, if there are a few.
    std::vector<TargetFigures> targets;
    std::vector<ScanFigures> scans;
    /// What the baseline is, the distances' unit and what is left out, a sentence each.
    std::vector<std::string> notes;
};

/// For people: "ROC AUC".
std::string_view title_of_metric(std::string_view name);
/// "91.20%", "0.973", "142.1".
std::string format_metric(std::string_view name, double value);

/// "0.951 to 0.988"; empty if it has none.
std::string format_interval(const Figure& figure);

}  // namespace tidemark
