#include "engine/data/splitting/hold_out.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/data/subsets.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Samples that stay together.
struct SampleGroup {
    std::vector<std::size_t> members;
    History history = History::unseen;

    std::int64_t size() const { return std::ssize(members); }
};

struct Stratum {
    /// In a seeded order.
    std::vector<SampleGroup> groups;
    std::int64_t size = 0;
    std::int64_t quota = 0;

    /// Both in samples.
    std::int64_t min() const { return groups.size() > 1 ? 1 : 0; }
    std::int64_t max() const { return groups.size() > 1 ? size - 1 : 0; }
};

/// By largest remainders, so that the quotas add up to the whole share where their bounds allow.
void apportion(std::map<float, Stratum>& strata, double share, std::int64_t samples) {
    std::int64_t left =
        std::min<std::int64_t>(std::llround(share * static_cast<double>(samples)), samples - 1);
    if (left <= 0) {
        return;
    }
    const auto due = [&](const Stratum* stratum) {
        return share * static_cast<double>(stratum->size) - static_cast<double>(stratum->quota);
    };
    std::vector<Stratum*> by_due;
    for (auto& [label, stratum] : strata) {
        stratum.quota =
            std::clamp(static_cast<std::int64_t>(due(&stratum)), stratum.min(), stratum.max());
        left -= stratum.quota;
        by_due.push_back(&stratum);
    }
    std::ranges::stable_sort(by_due, std::greater{}, due);
    for (Stratum* stratum : by_due) {
        const std::int64_t more = left > 0 && stratum->quota < stratum->max() ? 1 : 0;
        stratum->quota += more;
        left -= more;
    }
    // What the rare classes took beyond their share, the largest gives back.
    Stratum& largest = **std::ranges::max_element(by_due, {}, &Stratum::quota);
    largest.quota =
        std::max(largest.quota + std::min<std::int64_t>(left, 0), (largest.quota + 1) / 2);
}

void fill_quota(Stratum& stratum) {
    std::int64_t taken = 0;
    std::int64_t staying = 0;
    std::vector<SampleGroup*> unseen;
    for (SampleGroup& group : stratum.groups) {
        taken += group.history == History::held_out ? group.size() : 0;
        staying += group.history == History::held_out ? 0 : 1;
        if (group.history == History::unseen) {
            unseen.push_back(&group);
        }
    }
    const auto take = [&](SampleGroup& group) {
        group.history = History::held_out;
        taken += group.size();
        --staying;
    };
    for (SampleGroup* group : unseen) {
        if (staying > 1 && 2 * (stratum.quota - taken) >= group->size()) {
            take(*group);
        }
    }
    if (taken == 0 && stratum.quota > 0 && staying > 1 && !unseen.empty()) {
        take(**std::ranges::min_element(unseen, {}, &SampleGroup::size));
    }
}

std::map<float, Stratum> stratify(std::span<const Candidate> samples, std::uint64_t seed) {
    // A table's row has the same upper half in any order of its columns.
    const std::uint64_t salt = Random(seed, "split").next();
    std::vector<std::pair<std::uint64_t, SampleId>> ranks;
    for (const Candidate& sample : samples) {
        ranks.emplace_back(scrambled(salt ^ (sample.group >> 32U)), sample.group);
    }
    std::vector<std::size_t> order(samples.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t index) { return ranks[index]; });

    std::map<float, Stratum> strata;
    for (auto first = order.begin(); first != order.end();) {
        const auto end = std::find_if(
            first, order.end(), [&](std::size_t index) { return ranks[index] != ranks[*first]; });
        SampleGroup group{{first, end}};
        float label = samples[*first].stratum;
        for (const std::size_t index : group.members) {
            group.history = std::max(group.history, samples[index].history);
            label = std::min(label, samples[index].stratum);
        }
        strata[label].size += group.size();
        strata[label].groups.push_back(std::move(group));
        first = end;
    }
    return strata;
}

}  // namespace

std::vector<bool> hold_out(std::span<const Candidate> samples, double share, std::uint64_t seed) {
    std::vector<bool> is_held(samples.size());
    if (share == 0) {
        return is_held;
    }
    std::map<float, Stratum> strata = stratify(samples, seed);
    apportion(strata, share, std::ssize(samples));
    for (auto& [label, stratum] : strata) {
        fill_quota(stratum);
        for (const SampleGroup& group : stratum.groups) {
            for (const std::size_t index : group.members) {
                is_held[index] = group.history == History::held_out;
            }
        }
    }
    return is_held;
}

std::vector<bool> hold_out_fold(std::span<const Candidate> samples, std::int64_t folds,
                                std::int64_t fold, std::uint64_t seed) {
    std::vector<bool> is_held(samples.size());
    if (std::ranges::count(samples, History::unseen, &Candidate::history) == 0) {
        for (std::size_t index = 0; index < samples.size(); ++index) {
            is_held[index] = samples[index].history == History::held_out;
        }
        return is_held;
    }
    // For each fold, its samples of the stratum in hand and of all so far.
    std::vector<std::pair<std::int64_t, std::int64_t>> sizes(folds);
    std::int64_t groups = 0;
    for (auto& [label, stratum] : stratify(samples, seed)) {
        std::ranges::stable_sort(stratum.groups, std::greater{}, &SampleGroup::size);
        for (auto& size : sizes) {
            size.first = 0;
        }
        for (const SampleGroup& group : stratum.groups) {
            const auto smallest = std::ranges::min_element(sizes);
            *smallest = {smallest->first + group.size(), smallest->second + group.size()};
            for (const std::size_t index : group.members) {
                is_held[index] =
                    smallest - sizes.begin() == fold && group.history != History::trained;
            }
        }
        groups += std::ssize(stratum.groups);
    }
    if (groups < folds) {
        reject("has only {} that can be kept apart, too few for {} folds", counted(groups, "group"),
               folds);
    }
    return is_held;
}

// Takes evenly spaced samples from a shuffled list that is sorted by class.
void hold_out_by_row(Source& source, double share, std::uint64_t seed) {
    const Samples all = source.splits[Split::training];
    std::vector<std::int64_t> order(all.count);
    std::iota(order.begin(), order.end(), 0);
    std::vector<float> labels(all.count);
    if (all.label) {
        std::ranges::transform(order, labels.begin(), all.label);
    }
    Random(seed, "split").shuffle(std::span(order));
    std::ranges::stable_sort(order, {}, [&](std::int64_t index) { return labels[index]; });

    const std::int64_t held =
        std::min<std::int64_t>(std::llround(share * static_cast<double>(all.count)), all.count - 1);
    BySplit<std::vector<std::int64_t>> indices;
    std::int64_t owed = all.count / 2;
    for (const std::int64_t index : order) {
        owed += held;
        indices[owed >= all.count ? Split::validation : Split::training].push_back(index);
        owed %= all.count;
    }
    for (const Split split : {Split::training, Split::validation}) {
        std::ranges::sort(indices[split]);
        source.splits[split] = subset(all, indices[split]);
    }
}

}  // namespace tidemark
