#include "engine/data/splitting/subjects.h"

#include <utility>

#include "engine/data/splitting/sample_set.h"

namespace tidemark {
namespace {

/// Union-find. A set goes by its lowest id, in whatever order it was joined.
class JoinedGroups {
public:
    explicit JoinedGroups(SampleIds groups)
        : groups_(std::move(groups)), parents_(count_up(groups_.size(), groups_.ids().share())) {}

    void join(SampleId a, SampleId b) {
        const auto [low, high] = std::minmax({root_of(a), root_of(b)});
        parents_.set(high, low);
    }

    SampleId name_of(SampleId group) {
        const std::int64_t root = root_of(group);
        return root < 0 ? group : groups_.ids()[root];
    }

private:
    /// -1 for a group that is not among them.
    std::int64_t root_of(SampleId group) {
        std::int64_t place = groups_.place_of(group).value_or(-1);
        while (place >= 0 && parents_[place] != place) {
            const std::int64_t above = parents_[parents_[place]];
            parents_.set(std::exchange(place, above), above);
        }
        return place;
    }

    SampleSet groups_;
    Indices parents_;
};

}  // namespace

SubjectLinks join_subjects(Candidates& candidates, const SplitScan& found) {
    struct Visit {
        SampleId subject = 0;
        SampleId group = 0;

        auto operator<=>(const Visit&) const = default;
    };
    SpooledVector<Visit> visits(candidates.share());
    for (std::int64_t place = 0; place < candidates.size(); ++place) {
        if (const SampleId subject = found.samples[place].identity.subject; subject != 0) {
            visits.push_back({subject, candidates[place].group});
        }
    }
    visits = distinct(std::move(visits));

    SubjectLinks links;
    SampleIds linked(candidates.share());
    for_each_run(visits, &Visit::subject, [&](std::int64_t first, std::int64_t end) {
        ++links.subjects;
        if (end - first > 1) {
            visits.for_each(first, end, [&](const Visit& visit) { linked.push_back(visit.group); });
        }
    });
    links.has_joined_any = !linked.empty();
    if (links.has_joined_any) {
        JoinedGroups groups(std::move(linked));
        for (std::int64_t place = 1; place < visits.size(); ++place) {
            if (visits[place].subject == visits[place - 1].subject) {
                groups.join(visits[place].group, visits[place - 1].group);
            }
        }
        candidates.update_each(
            [&](Candidate& sample) { sample.group = groups.name_of(sample.group); });
    }
    return links;
}

}  // namespace tidemark
