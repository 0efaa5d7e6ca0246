#pragma once

#include "engine/data/scan.h"
#include "engine/data/splitting/sample_ledger.h"

namespace tidemark {

/// Why data is loaded, which decides how it is split.
struct DataUse {
    enum class Purpose {
        /// A share is held out, unless the data brings a validation split.
        training,
        /// The validation split is what the ledger held out, and the test split what it lacks.
        scoring_own_data,
        /// Unless the data turns out to be the ledger's own, all that was not trained on is the
        /// test split.
        scoring_other_data,
        /// Nothing is split off or left out.
        whole,
    };

    Purpose purpose = Purpose::training;
    /// Of the weights that the data is for.
    SampleLedger ledger;
    /// Splits and orders the samples as format version 1 did.
    bool is_by_row = false;
    /// For training: a split to keep, as Dataset::held_out() gives it. Empty to draw one.
    Indices held_out;
};

/// Which samples serve for what.
struct Partition {
    struct Part {
        /// The split of the source that they come from, and their places in its scan.
        Split from = Split::training;
        Indices places;
        /// How many of them the weights have trained on.
        std::int64_t trained = 0;
    };

    BySplit<Part> parts;
    /// Of the training part, by identity, so that no result depends on the order of the rows.
    Indices order;
    /// The one that a score is of, unless another is asked for.
    Split to_score = Split::training;
    /// With what training on the partition would add.
    SampleLedger ledger;
    std::vector<std::string> notes;
};

Partition partition(const BySplit<SplitScan>& scans, Repeats repeats, const DataSettings& settings,
                    const DataUse& use);

}  // namespace tidemark
