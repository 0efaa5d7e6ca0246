#include "engine/data/splitting/hold_out.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/data/subsets.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Samples that stay together.
struct SampleGroup {
    /// Among the members.
    std::int64_t first = 0;
    std::int64_t size = 0;
    float label = 0;
    History history = History::unseen;
};

/// Samples by group, and the groups in a seeded order.
class Grouping {
public:
    Grouping(const Candidates& samples, std::uint64_t seed)
        : groups(samples.share()), members_(samples.share()), held_(samples.share()) {
        // A table's row has the same upper half in any order of its columns.
        const std::uint64_t salt = Random(seed, "split").next();
        samples.for_each([&](const Candidate& sample) {
            members_.push_back({scrambled(salt ^ (sample.group >> 32U)), sample, members_.size()});
        });
        members_.sort(&Member::key);
        for_each_run(members_, &Member::key, [&](std::int64_t first, std::int64_t end) {
            SampleGroup group{first, end - first, members_[first].sample.stratum};
            for (; first < end; ++first) {
                const Candidate sample = members_[first].sample;
                group.history = std::max(group.history, sample.history);
                group.label = std::min(group.label, sample.stratum);
            }
            groups.push_back(group);
        });
    }

    void hold(const SampleGroup& group) {
        members_.for_each(group.first, group.first + group.size,
                          [&](const Member& member) { held_.push_back(member.place); });
    }

    Indices held() && {
        held_.sort();
        return std::move(held_);
    }

    SpooledVector<SampleGroup> groups;

private:
    struct Member {
        std::uint64_t rank = 0;
        Candidate sample;
        std::int64_t place = 0;

        std::pair<std::uint64_t, SampleId> key() const { return {rank, sample.group}; }
    };

    SpooledVector<Member> members_;
    Indices held_;
};

struct Stratum {
    std::int64_t groups = 0;
    /// Those that are not held out so far.
    std::int64_t staying = 0;
    /// The first of the smallest that have no history.
    std::optional<SampleGroup> smallest;
    /// The rest is in samples.
    std::int64_t size = 0;
    std::int64_t quota = 0;
    std::int64_t taken = 0;

    std::int64_t min() const { return groups > 1 ? 1 : 0; }
    std::int64_t max() const { return groups > 1 ? size - 1 : 0; }

    void include(const SampleGroup& group) {
        ++groups;
        ++staying;
        size += group.size;
        if (group.history == History::unseen && (!smallest || group.size < smallest->size)) {
            smallest = group;
        }
    }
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

}  // namespace

Indices hold_out(const Candidates& samples, double share, std::uint64_t seed) {
    if (share == 0) {
        return {};
    }
    Grouping grouping(samples, seed);
    std::map<float, Stratum> strata;
    const auto take = [&](const SampleGroup& group) {
        grouping.hold(group);
        strata[group.label].taken += group.size;
        --strata[group.label].staying;
    };
    for (const SampleGroup& group : grouping.groups) {
        strata[group.label].include(group);
        if (group.history == History::held_out) {
            take(group);
        }
    }
    apportion(strata, share, samples.size());
    for (const SampleGroup& group : grouping.groups) {
        if (const Stratum& own = strata[group.label]; group.history == History::unseen &&
                                                      own.staying > 1 &&
                                                      2 * (own.quota - own.taken) >= group.size) {
            take(group);
        }
    }
    for (const auto& [label, own] : strata) {
        if (own.taken == 0 && own.quota > 0 && own.staying > 1 && own.smallest) {
            take(*own.smallest);
        }
    }
    return std::move(grouping).held();
}

Indices hold_out_fold(const Candidates& samples, std::int64_t folds, std::int64_t fold,
                      std::uint64_t seed) {
    if (std::ranges::count(samples, History::unseen, &Candidate::history) == 0) {
        Indices held(samples.share());
        for (std::int64_t place = 0; place < samples.size(); ++place) {
            if (samples[place].history == History::held_out) {
                held.push_back(place);
            }
        }
        return held;
    }
    Grouping grouping(samples, seed);
    SpooledVector<SampleGroup>& groups = grouping.groups;
    if (groups.size() < folds) {
        reject("has only {} that can be kept apart, too few for {} folds",
               counted(groups.size(), "group"), folds);
    }
    groups.sort([](const SampleGroup& group) { return std::pair(group.label, -group.size); });
    // For each fold, its samples of the stratum in hand and of all so far.
    std::vector<std::pair<std::int64_t, std::int64_t>> sizes(folds);
    for_each_run(groups, &SampleGroup::label, [&](std::int64_t first, std::int64_t end) {
        for (auto& size : sizes) {
            size.first = 0;
        }
        groups.for_each(first, end, [&](const SampleGroup& group) {
            const auto smallest = std::ranges::min_element(sizes);
            *smallest = {smallest->first + group.size, smallest->second + group.size};
            if (smallest - sizes.begin() == fold && group.history != History::trained) {
                grouping.hold(group);
            }
        });
    });
    return std::move(grouping).held();
}

// Takes evenly spaced samples from a shuffled list that is sorted by class.
void hold_out_by_row(Source& source, double share, std::uint64_t seed) {
    const Samples all = source.splits[Split::training];
    struct Row {
        float label = 0;
        std::int64_t index = 0;
    };
    SpooledVector<Row> rows;
    for (std::int64_t index = 0; index < all.count; ++index) {
        rows.push_back({all.label ? all.label(index) : 0, index});
    }
    Random(seed, "split").shuffle(rows, 0, all.count);
    rows.sort(&Row::label);

    const std::int64_t held =
        std::min<std::int64_t>(std::llround(share * static_cast<double>(all.count)), all.count - 1);
    BySplit<Indices> indices;
    std::int64_t owed = all.count / 2;
    for (const auto [label, index] : rows) {
        owed += held;
        indices[owed >= all.count ? Split::validation : Split::training].push_back(index);
        owed %= all.count;
    }
    for (const Split split : {Split::training, Split::validation}) {
        indices[split].sort();
        source.splits[split] = subset(all, std::move(indices[split]));
    }
}

}  // namespace tidemark
