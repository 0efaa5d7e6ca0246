#pragma once

#include "engine/data/scan.h"
#include "engine/data/splitting/hold_out.h"

namespace tidemark {

struct SubjectLinks {
    std::int64_t subjects = 0;
    bool has_joined_any = false;
};

/// Makes one group of all those that a subject links, as the visits of one patient. There is a
/// candidate for each of the scan's samples.
SubjectLinks join_subjects(Candidates& candidates, const SplitScan& found);

}  // namespace tidemark
