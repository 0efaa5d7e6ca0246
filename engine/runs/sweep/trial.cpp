#include "engine/runs/sweep/trial.h"

#include <algorithm>
#include <limits>

namespace tidemark {

std::vector<Folds> group_folds(const std::vector<Trial>& trials) {
    std::map<std::string, std::size_t> places;
    std::vector<Folds> groups;
    for (const Trial& trial : trials) {
        const std::size_t place =
            places.try_emplace(trial.variant.without_fold().name(), places.size()).first->second;
        groups.resize(places.size());
        groups[place].push_back(&trial);
    }
    return groups;
}

std::pair<double, double> mean_rank(const std::vector<Metrics>& metrics, std::string_view monitor) {
    std::pair<double, double> mean{metrics.empty() ? -std::numeric_limits<double>::infinity() : 0,
                                   0};
    for (const Metrics& fold : metrics) {
        const auto [score, tie_break] = fold.rank(monitor);
        mean.first += score / static_cast<double>(metrics.size());
        mean.second += tie_break / static_cast<double>(metrics.size());
    }
    return mean;
}

const Trial* find_best(const std::vector<Trial>& trials, std::string_view monitor) {
    const auto is_scored = [](const Trial* trial) {
        return trial->metrics && trial->status != Trial::Status::failed;
    };
    std::vector<Folds> groups = group_folds(trials);
    std::erase_if(groups,
                  [&](const Folds& folds) { return !std::ranges::all_of(folds, is_scored); });
    if (groups.empty()) {
        return nullptr;
    }
    const auto rank_of = [&](const Folds& folds) {
        std::vector<Metrics> metrics;
        bool are_finished = true;
        for (const Trial* trial : folds) {
            metrics.push_back(trial->metrics.value_or(Metrics{}));
            are_finished = are_finished && trial->status == Trial::Status::finished;
        }
        return std::pair(are_finished, mean_rank(metrics, monitor));
    };
    return std::ranges::max(std::ranges::max(groups, {}, rank_of), {},
                            [&](const Trial* trial) { return rank_of({trial}); });
}

}  // namespace tidemark
