#include "engine/data/splitting/partition.h"

#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "engine/data/splitting/hold_out.h"
#include "engine/data/splitting/repeats.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Purpose = DataUse::Purpose;

void make_set(std::vector<SampleId>& ids) {
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

class Partitioner {
public:
    Partitioner(const BySplit<SplitScan>& scans, Repeats repeats, const DataSettings& settings,
                const DataUse& use)
        : scans_(scans), are_copies_(repeats == Repeats::copies), settings_(settings), use_(use) {
        for (const Split split : all_splits) {
            numbered_[split] = number_repeats(scans[split]);
        }
        found_.ledger = use.ledger;
        found_.ledger.is_by_row = use.is_by_row;
    }

    Partition run() && {
        if (use_.purpose == Purpose::training) {
            split_for_training();
        } else {
            split_for_scoring();
        }
        for (const Split split : {Split::validation, Split::test}) {
            if (brings(split)) {
                take_own(split);
            }
        }
        // The data's own word for a split goes before a share that was taken from it.
        for (const Split split : {Split::test, Split::validation}) {
            found_.to_score = brings(split) ? split : found_.to_score;
        }
        order_training();
        record(Split::validation, found_.ledger.held_out);
        std::erase_if(found_.ledger.held_out, [&](SampleId id) {
            return std::ranges::binary_search(found_.ledger.trained, id);
        });
        found_.ledger.training = fingerprint(Split::training);
        found_.ledger.validation = fingerprint(Split::validation);
        return std::move(found_);
    }

private:
    bool brings(Split split) const { return !scans_[split].samples.empty(); }
    std::int64_t count(Split split) const { return std::ssize(scans_[split].samples); }
    std::int64_t size(Split split) const { return std::ssize(found_.parts[split].places); }

    SampleId id_of(Split from, std::int64_t place) const {
        return are_copies_ ? scans_[from].samples[place].identity.id : numbered_[from][place];
    }

    History history_of(Split from, std::int64_t place) const {
        const Identity& identity = scans_[from].samples[place].identity;
        const auto is_in = [&](const std::vector<SampleId>& ids) {
            return std::ranges::any_of(
                std::array{identity.id, identity.content, identity.former, numbered_[from][place]},
                [&](SampleId id) { return std::ranges::binary_search(ids, id); });
        };
        if (is_in(found_.ledger.trained)) {
            return History::trained;
        }
        return is_in(found_.ledger.held_out) ? History::held_out : History::unseen;
    }

    float stratum_of(const ScannedSample& sample) const {
        const auto& counts = scans_[Split::training].labels;
        if (!sample.labels.empty()) {
            return std::ranges::min(sample.labels, {},
                                    [&](const auto& entry) { return counts.at(entry.first); })
                .first;
        }
        const bool are_classes =
            !counts.empty() || settings_.head.targets == Targets::probabilities;
        return are_classes ? std::round(sample.label) : 0;
    }

    void split_for_training() {
        std::vector<Candidate> candidates;
        for (const ScannedSample& sample : scans_[Split::training].samples) {
            const std::int64_t place = std::ssize(candidates);
            candidates.push_back(
                {are_copies_ ? sample.identity.content : id_of(Split::training, place),
                 stratum_of(sample), history_of(Split::training, place)});
        }
        const std::int64_t known =
            std::ssize(candidates) -
            std::ranges::count(candidates, History::unseen, &Candidate::history);
        join_subjects(candidates);
        const double share = brings(Split::validation) || use_.is_by_row ? 0 : settings_.validation;
        const std::vector<bool> is_held = choose_held_out(candidates, share);
        for (std::int64_t place = 0; place < std::ssize(is_held); ++place) {
            found_.parts[is_held[place] ? Split::validation : Split::training].places.push_back(
                place);
        }
        found_.to_score = size(Split::validation) > 0 ? Split::validation : Split::training;
        found_.parts[Split::training].trained = size(Split::training);
        record(Split::training, found_.ledger.trained);
        if (share > 0 || settings_.folds) {
            note_hold_out(known);
        }
    }

    std::vector<bool> choose_held_out(const std::vector<Candidate>& candidates,
                                      double share) const {
        if (settings_.fold > settings_.folds.value_or(1)) {
            reject("'fold' is {}, and needs 'folds' of at least that", settings_.fold);
        }
        if (settings_.folds && brings(Split::validation)) {
            reject(
                "brings a validation split of its own, so 'folds' has nothing to choose; name its "
                "training data alone");
        }
        if (use_.held_out.empty()) {
            return settings_.folds ? hold_out_fold(candidates, *settings_.folds, settings_.fold - 1,
                                                   settings_.seed)
                                   : hold_out(candidates, share, settings_.seed);
        }
        std::vector<bool> is_held;
        for (const ScannedSample& sample : scans_[Split::training].samples) {
            is_held.push_back(std::ranges::binary_search(use_.held_out, sample.index));
        }
        return is_held;
    }

    /// Makes one group of all those that a subject links, as the visits of one patient.
    void join_subjects(std::vector<Candidate>& candidates) {
        std::map<SampleId, SampleId> links;
        const auto root_of = [&](SampleId group) {
            for (auto link = links.find(group); link != links.end(); link = links.find(group)) {
                group = link->second;
            }
            return group;
        };
        std::map<SampleId, SampleId> groups_by_subject;
        for (std::size_t place = 0; place < candidates.size(); ++place) {
            const SampleId subject = scans_[Split::training].samples[place].identity.subject;
            if (subject != 0) {
                const SampleId own = root_of(candidates[place].group);
                SampleId& known = groups_by_subject.try_emplace(subject, own).first->second;
                if (known = root_of(known); known != own) {
                    links[std::max(known, own)] = std::min(known, own);
                }
            }
        }
        for (Candidate& candidate : candidates) {
            candidate.group = root_of(candidate.group);
        }
        if (!settings_.group.empty()) {
            found_.notes.push_back(
                fmt::format("The samples are in {}, and each stays on one side of the split.",
                            counted(std::ssize(groups_by_subject), "group")));
        } else if (!links.empty() && settings_.validation > 0 && !use_.is_by_row) {
            found_.notes.emplace_back("Rows with the same id stay on one side of the split.");
        }
    }

    void note_hold_out(std::int64_t known) {
        if (known > 0) {
            found_.notes.push_back(
                fmt::format("The weights know {} already, and each stays on its side of the split.",
                            counted(known, "sample")));
        }
        if (size(Split::validation) == 0) {
            found_.notes.emplace_back(
                "Nothing can be held out, as there are too few different samples that were not "
                "trained on. So no score is of unseen data.");
        } else if (settings_.folds && known < count(Split::training)) {
            found_.notes.push_back(
                fmt::format("Fold {} of {} is held out.", settings_.fold, *settings_.folds));
        } else if (known < count(Split::training)) {
            found_.notes.push_back(fmt::format(
                "The data brings no validation split, so {:.3g}% is held out{}; 'validation' sets "
                "the share.",
                100 * static_cast<double>(size(Split::validation)) /
                    static_cast<double>(count(Split::training)),
                scans_[Split::training].labels.empty() ? "" : ", from each class alike"));
        }
    }

    /// Most of the ledger's samples. Where inputs repeat by chance, new data has those too, and it
    /// takes nearly all.
    bool is_own_data(const std::vector<History>& histories) const {
        const SampleLedger& ledger = use_.ledger;
        const std::int64_t trained = std::ranges::count(histories, History::trained);
        const std::int64_t unseen = std::ranges::count(histories, History::unseen);
        if (use_.purpose == Purpose::scoring_own_data) {
            return unseen < std::ssize(histories);
        }
        if (are_copies_ || trained == 0) {
            return trained > 0 && 2 * trained >= ledger.training.samples;
        }
        const std::int64_t inputs = count(Split::training) - count_repeats(scans_[Split::training]);
        const bool has_grown = trained >= ledger.training.samples && unseen <= trained &&
                               std::cmp_greater_equal(inputs, few_inputs);
        return has_grown ||
               (20 * trained >= 19 * ledger.training.samples && 20 * unseen <= trained);
    }

    void split_for_scoring() {
        std::vector<History> histories(count(Split::training));
        for (std::int64_t place = 0; place < std::ssize(histories); ++place) {
            histories[place] = history_of(Split::training, place);
        }
        const bool is_own = is_own_data(histories);
        if (!is_own && !are_copies_) {
            std::ranges::fill(histories, History::unseen);
        }
        const bool is_whole = use_.purpose == Purpose::whole;
        for (std::int64_t place = 0; place < std::ssize(histories); ++place) {
            Split split =
                histories[place] == History::trained || is_whole ? Split::training : Split::test;
            split = is_own && !is_whole && histories[place] == History::held_out ? Split::validation
                                                                                 : split;
            // Beside a split of the data's own, they stay where the data has them.
            const bool stays = brings(split) || (split == Split::test && brings(Split::validation));
            found_.parts[stays ? Split::training : split].places.push_back(place);
        }
        found_.parts[Split::training].trained = std::ranges::count(histories, History::trained);
        for (const Split split : {Split::test, Split::validation}) {
            found_.to_score = size(split) > 0 ? split : found_.to_score;
        }
        if (is_own && !is_whole) {
            note_changes(std::ranges::count(histories, History::unseen));
        } else if (size(Split::test) > 0 && size(Split::training) > 0) {
            found_.notes.push_back(
                fmt::format("The score leaves out {} that the weights were trained on.",
                            counted(size(Split::training), "sample")));
        }
    }

    void note_changes(std::int64_t unseen) {
        const Fingerprint& then = use_.ledger.validation;
        if (unseen > 0) {
            found_.notes.push_back(fmt::format(
                "The data has gained {} since it was trained on{}.", counted(unseen, "sample"),
                size(Split::test) > 0 ? ", which make the test split" : ""));
        }
        if (brings(Split::validation)) {
            return;
        }
        if (const Fingerprint now = fingerprint(Split::validation); now.samples < then.samples) {
            found_.notes.push_back(fmt::format("Of the {} that were held out, {} are still there.",
                                               counted(then.samples, "sample"),
                                               format_count(now.samples)));
        } else if (now.inputs == then.inputs && now.targets != then.targets) {
            found_.notes.emplace_back(
                "The targets of the samples that were held out have changed since training.");
        }
    }

    /// Without what was trained on, unless that leaves nothing.
    void take_own(Split split) {
        Partition::Part& part = found_.parts[split] = {split};
        for (std::int64_t place = 0; place < count(split); ++place) {
            if (!are_copies_ || history_of(split, place) != History::trained) {
                part.places.push_back(place);
            }
        }
        if (part.places.empty()) {
            part.places.resize(part.trained = count(split));
            std::iota(part.places.begin(), part.places.end(), 0);
            found_.notes.push_back(
                fmt::format("Every sample of the {} split is a training sample too, so its score "
                            "is not of unseen data.",
                            name_of(split)));
        } else if (size(split) < count(split)) {
            found_.notes.push_back(
                fmt::format("The {} split's score leaves out {} that training has too; 'repeats' "
                            "says whether they are copies.",
                            name_of(split), counted(count(split) - size(split), "sample")));
        }
    }

    void record(Split split, std::vector<SampleId>& ids) const {
        const Partition::Part& part = found_.parts[split];
        for (const std::int64_t place : part.places) {
            ids.push_back(id_of(part.from, place));
            if (are_copies_) {
                ids.push_back(scans_[part.from].samples[place].identity.content);
            }
        }
        make_set(ids);
    }

    void order_training() {
        const std::vector<std::int64_t>& places = found_.parts[Split::training].places;
        found_.order.resize(places.size());
        std::iota(found_.order.begin(), found_.order.end(), 0);
        if (settings_.shuffles && !use_.is_by_row) {
            std::ranges::stable_sort(found_.order, {}, [&](std::int64_t index) {
                return std::pair(id_of(Split::training, places[index]),
                                 scans_[Split::training].samples[places[index]].target_hash);
            });
        }
    }

    Fingerprint fingerprint(Split split) const {
        const Partition::Part& part = found_.parts[split];
        Fingerprint print{.samples = size(split)};
        for (const std::int64_t place : part.places) {
            const ScannedSample& sample = scans_[part.from].samples[place];
            print.inputs += scrambled(sample.identity.id);
            print.targets += scrambled(sample.identity.id ^ sample.target_hash);
        }
        for (const std::int64_t index :
             split == Split::training ? std::span(found_.order) : std::span<const std::int64_t>()) {
            print.order = scrambled(print.order ^ id_of(split, part.places[index]));
        }
        return print;
    }

    const BySplit<SplitScan>& scans_;
    bool are_copies_;
    const DataSettings& settings_;
    const DataUse& use_;
    BySplit<std::vector<SampleId>> numbered_;
    Partition found_;
};

}  // namespace

Partition partition(const BySplit<SplitScan>& scans, Repeats repeats, const DataSettings& settings,
                    const DataUse& use) {
    return Partitioner(scans, repeats, settings, use).run();
}

}  // namespace tidemark
