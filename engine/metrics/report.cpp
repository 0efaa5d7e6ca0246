#include "engine/metrics/report.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

namespace tidemark {

std::string_view title_of_metric(std::string_view name) {
    using Title = std::pair<std::string_view, std::string_view>;
    constexpr std::array titles{Title{"balanced_accuracy", "balanced accuracy"},
                                Title{"f1", "F1"},
                                Title{"roc_auc", "ROC AUC"},
                                Title{"average_precision", "average precision"},
                                Title{"brier", "Brier score"},
                                Title{"ece", "calibration error"},
                                Title{"mae", "MAE"},
                                Title{"rmse", "RMSE"},
                                Title{"r2", "R²"},
                                Title{"dice", "Dice"},
                                Title{"scan_dice", "Dice by scan"},
                                Title{"hd95", "HD95"},
                                Title{"assd", "ASSD"},
                                Title{"bits_per_dim", "bits per dimension"}};
    const auto* const found = std::ranges::find(titles, name, &Title::first);
    return found == titles.end() ? name : found->second;
}

std::string format_metric(std::string_view name, double value) {
    constexpr std::array<std::string_view, 5> with_units{"loss", "mae", "rmse", "hd95", "assd"};
    if (!std::isfinite(value)) {
        return std::isnan(value) ? "none" : "infinite";
    }
    if (name.ends_with("accuracy")) {
        return fmt::format("{:.2f}%", 100 * value);
    }
    return std::ranges::count(with_units, name) > 0 ? fmt::format("{:#.4g}", value)
                                                    : fmt::format("{:.3f}", value);
}

std::string format_interval(const Figure& figure) {
    return figure.interval ? format_metric(figure.name, figure.interval->low) + " to " +
                                 format_metric(figure.name, figure.interval->high)
                           : "";
}

}  // namespace tidemark
