#pragma once

#include "engine/data/source.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// What earlier training has made of a sample.
enum class History { unseen, held_out, trained };

struct Candidate {
    /// Samples that share it stay on one side.
    SampleId group = 0;
    /// Its class, or the rarest in its mask.
    float stratum = 0;
    History history = History::unseen;
};

using Candidates = SpooledVector<Candidate>;

/// The places of those that are held out, in order. Those with a history keep their side, and the
/// rest fill each stratum's share, as the seed and their groups decide and whatever their order. A
/// stratum of two groups or more is on both sides, unless the share is less than half a sample in
/// all.
Indices hold_out(const Candidates& samples, double share, std::uint64_t seed);

/// The same for a fold, from 0. Groups go, the largest first, to the fold that has
/// the least of their stratum. One that was trained on is in none, and if all have a history they
/// keep their sides. Throws an InputError if there are fewer groups than folds.
Indices hold_out_fold(const Candidates& samples, std::int64_t folds, std::int64_t fold,
                      std::uint64_t seed);

/// The split of a run of format version 1, which went by row numbers.
void hold_out_by_row(Source& source, double share, std::uint64_t seed);

}  // namespace tidemark
