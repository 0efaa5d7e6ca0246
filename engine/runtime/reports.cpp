#include "engine/runtime/reports.h"

#include <cmath>
#include <limits>

namespace tidemark {

std::optional<double> Metrics::find(std::string_view name) const {
    for (const auto& [key, value] : {std::pair{"loss", std::optional(loss)},
                                     {"accuracy", accuracy},
                                     {"dice", dice},
                                     {"mae", mae}}) {
        if (name == key) {
            return value;
        }
    }
    const auto found = others.find(name);
    return found == others.end() ? std::nullopt : std::optional(found->second);
}

std::string_view Metrics::deciding(std::string_view monitor) const {
    for (const std::string_view name : {monitor, {"dice"}, {"accuracy"}}) {
        if (find(name)) {
            return name;
        }
    }
    return "loss";
}

std::pair<double, double> Metrics::rank(std::string_view monitor) const {
    constexpr double worst = -std::numeric_limits<double>::infinity();
    const std::string_view name = deciding(monitor);
    const double value = find(name).value_or(loss);
    const double score = is_error(name) ? -value : value;
    return {std::isnan(score) ? worst : score, std::isnan(loss) ? worst : -loss};
}

}  // namespace tidemark
