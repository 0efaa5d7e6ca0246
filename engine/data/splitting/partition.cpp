#include "engine/data/splitting/partition.h"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "engine/data/splitting/hold_out.h"
#include "engine/data/splitting/repeats.h"
#include "engine/data/splitting/subjects.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Purpose = DataUse::Purpose;

class Partitioner {
public:
    Partitioner(const BySplit<SplitScan>& scans, Repeats repeats, const DataSettings& settings,
                const DataUse& use)
        : scans_(scans),
          are_copies_(repeats == Repeats::copies),
          settings_(settings),
          use_(use),
          share_(scans[Split::training].samples.share()) {
        for (const Split split : all_splits) {
            found_.parts[split].places = Indices(share_);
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
        const std::uint64_t order_hash = order_training();
        record_held_out();
        found_.ledger.training = fingerprint(Split::training);
        found_.ledger.training.order = order_hash;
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
        const Identity identity = scans_[from].samples[place].identity;
        const auto is_in = [&](const SampleSet& ids) {
            return !ids.empty() &&
                   (ids.contains(identity.id) ||
                    (identity.content != identity.id && ids.contains(identity.content)) ||
                    (identity.former != identity.id && ids.contains(identity.former)) ||
                    ids.contains(numbered_[from][place]));
        };
        if (is_in(found_.ledger.trained)) {
            return History::trained;
        }
        return is_in(found_.ledger.held_out) ? History::held_out : History::unseen;
    }

    float stratum_of(const ScannedSample& sample) const {
        const auto& counts = scans_[Split::training].labels;
        if (sample.label_count > 0) {
            return std::ranges::min(scans_[Split::training].labels_of(sample), {},
                                    [&](const MaskLabel& entry) { return counts.at(entry.label); })
                .label;
        }
        const bool are_classes =
            !counts.empty() || settings_.head.targets == Targets::probabilities;
        return are_classes ? std::round(sample.label) : 0;
    }

    void split_for_training() {
        Candidates candidates(share_);
        for (const ScannedSample& sample : scans_[Split::training].samples) {
            const std::int64_t place = std::ssize(candidates);
            candidates.push_back(
                {are_copies_ ? sample.identity.content : id_of(Split::training, place),
                 stratum_of(sample), history_of(Split::training, place)});
        }
        const std::int64_t known =
            std::ssize(candidates) -
            std::ranges::count(candidates, History::unseen, &Candidate::history);
        note_subjects(join_subjects(candidates, scans_[Split::training]));
        const double share = brings(Split::validation) || use_.is_by_row ? 0 : settings_.validation;
        const Indices& held = found_.parts[Split::validation].places =
            choose_held_out(candidates, share);
        std::ranges::set_difference(count_up(candidates.size(), share_), held,
                                    std::back_inserter(found_.parts[Split::training].places));
        found_.to_score = size(Split::validation) > 0 ? Split::validation : Split::training;
        found_.parts[Split::training].trained = size(Split::training);
        found_.ledger.trained = SampleSet(with_ids_of(Split::training, found_.ledger.trained));
        if (share > 0 || settings_.folds) {
            note_hold_out(known);
        }
    }

    Indices choose_held_out(const Candidates& candidates, double share) const {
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
        Indices held(share_);
        auto next = use_.held_out.begin();
        for (std::int64_t place = 0; place < candidates.size(); ++place) {
            const std::int64_t index = scans_[Split::training].samples[place].index;
            next = std::ranges::find_if(next, use_.held_out.end(),
                                        [&](std::int64_t other) { return other >= index; });
            if (next != use_.held_out.end() && *next == index) {
                held.push_back(place);
            }
        }
        return held;
    }

    void note_subjects(const SubjectLinks& links) {
        if (!settings_.group.empty()) {
            found_.notes.push_back(
                fmt::format("The samples are in {}, and each stays on one side of the split.",
                            counted(links.subjects, "group")));
        } else if (links.has_joined_any && settings_.validation > 0 && !use_.is_by_row) {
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
    bool is_own_data(const SpooledVector<History>& histories) const {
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
        const bool has_grown =
            trained >= ledger.training.samples && unseen <= trained && inputs >= few_inputs;
        return has_grown ||
               (20 * trained >= 19 * ledger.training.samples && 20 * unseen <= trained);
    }

    void split_for_scoring() {
        SpooledVector<History> histories(share_, count(Split::training));
        for (std::int64_t place = 0; place < std::ssize(histories); ++place) {
            histories.set(place, history_of(Split::training, place));
        }
        const bool is_own = is_own_data(histories);
        if (!is_own && !are_copies_) {
            histories.update_each([](History& history) { history = History::unseen; });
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
        Partition::Part& part = found_.parts[split] = {split, Indices(share_)};
        for (std::int64_t place = 0; place < count(split); ++place) {
            if (!are_copies_ || history_of(split, place) != History::trained) {
                part.places.push_back(place);
            }
        }
        if (part.places.empty()) {
            part.trained = count(split);
            part.places = count_up(count(split), share_);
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

    SampleIds with_ids_of(Split split, const SampleSet& former) const {
        SampleIds ids(share_);
        ids.append(former.ids());
        const Partition::Part& part = found_.parts[split];
        for (const std::int64_t place : part.places) {
            const SampleId id = id_of(part.from, place);
            ids.push_back(id);
            if (const SampleId content = scans_[part.from].samples[place].identity.content;
                are_copies_ && content != id) {
                ids.push_back(content);
            }
        }
        return ids;
    }

    void record_held_out() {
        SampleLedger& ledger = found_.ledger;
        SampleIds untrained(share_);
        std::ranges::set_difference(distinct(with_ids_of(Split::validation, ledger.held_out)),
                                    ledger.trained.ids(), std::back_inserter(untrained));
        ledger.held_out = SampleSet(std::move(untrained));
    }

    /// Returns the order's hash.
    std::uint64_t order_training() {
        struct Entry {
            SampleId id = 0;
            std::uint64_t target = 0;
            std::int64_t index = 0;
        };
        SpooledVector<Entry> entries(share_);
        for (const std::int64_t place : found_.parts[Split::training].places) {
            entries.push_back({id_of(Split::training, place),
                               scans_[Split::training].samples[place].target_hash, entries.size()});
        }
        if (settings_.shuffles && !use_.is_by_row) {
            entries.sort([](const Entry& entry) { return std::pair(entry.id, entry.target); });
        }
        found_.order = Indices(share_);
        std::uint64_t hash = 0;
        entries.for_each([&](const Entry& entry) {
            found_.order.push_back(entry.index);
            hash = scrambled(hash ^ entry.id);
        });
        return hash;
    }

    /// Without the order.
    Fingerprint fingerprint(Split split) const {
        const Partition::Part& part = found_.parts[split];
        Fingerprint print{.samples = size(split)};
        for (const std::int64_t place : part.places) {
            const ScannedSample& sample = scans_[part.from].samples[place];
            print.inputs += scrambled(sample.identity.id);
            print.targets += scrambled(sample.identity.id ^ sample.target_hash);
        }
        return print;
    }

    const BySplit<SplitScan>& scans_;
    bool are_copies_;
    const DataSettings& settings_;
    const DataUse& use_;
    Bytes share_;
    BySplit<SampleIds> numbered_;
    Partition found_;
};

}  // namespace

Partition partition(const BySplit<SplitScan>& scans, Repeats repeats, const DataSettings& settings,
                    const DataUse& use) {
    return Partitioner(scans, repeats, settings, use).run();
}

}  // namespace tidemark
