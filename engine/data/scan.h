#pragma once

#include <algorithm>
#include <map>

#include "engine/data/moments.h"
#include "engine/data/source.h"
#include "engine/support/monitor.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

/// A file or row that cannot be used.
struct Unreadable {
    std::string name;
    /// "is a JPEG that is cut short".
    std::string cause;
};

/// All are counted, and the first are listed.
struct UnreadableList {
    static constexpr std::size_t max_listed = 1000;

    std::vector<Unreadable> listed;
    std::int64_t count = 0;

    void include(UnreadableList next);
    /// "line 7: has no value for the target" for at most that many, and then how many more there
    /// are.
    std::vector<std::string> lines(std::size_t max = max_listed) const;
};

struct ValueRange {
    float min = 0;
    float max = 0;

    void include(const ValueRange& other) {
        *this = {std::min(min, other.min), std::max(max, other.max)};
    }
};

/// What is kept of a sample that can be used.
struct ScannedSample {
    /// In its source's split.
    std::int64_t index = 0;
    Identity identity;
    std::uint64_t target_hash = 0;
    /// The target, if it is one number.
    float label = 0;
    /// Else, if its values may be classes, their place among its scan's `mask_labels`.
    std::int32_t label_count = 0;
    std::int64_t first_label = 0;
};

/// How often a value occurs in one mask.
struct MaskLabel {
    float label = 0;
    std::int64_t count = 0;
};

/// A file's channel, to the precision that its values have.
struct BriefMoments {
    float count = 0;
    float mean = 0;
    float deviation = 0;
};

/// What one reading of every sample of a split finds.
struct SplitScan {
    SpooledVector<ScannedSample> samples;
    SpooledVector<MaskLabel> mask_labels;
    UnreadableList unreadable;
    /// Of each of the samples, for patches.
    std::vector<Shape> sizes;
    /// Of each sample's input channels, so that no file is decoded twice. Empty unless the samples
    /// are files whose targets need no measuring.
    SpooledVector<BriefMoments> moments;
    /// Of the first readable sample.
    Shape target;
    /// Both include 0.
    ValueRange inputs;
    ValueRange targets;
    /// How often each value occurs in targets that may be classes.
    std::map<float, std::int64_t> labels;
    /// The most that reading one sample took.
    Bytes decoding_bytes = 0;

    std::vector<MaskLabel> labels_of(const ScannedSample& sample) const;
};

/// Gives a sample as the model will see it.
using ReadSample = std::function<Sample(std::int64_t index)>;

/// How many threads may read such samples at a time, with that share of the memory; from 1 to 8.
unsigned count_decoders(Bytes decoding_bytes, Bytes share);

// The work is shared among that many threads, in a way that changes no result.

SplitScan scan(const Samples& samples, const ReadSample& read, Labelling labelling, Fit fit,
               Bytes share, const Monitor& monitor);

/// Of the scan's samples at those places, added up in that order.
SampleMoments measure(const SplitScan& found, const Indices& places, const ReadSample& read,
                      Bytes share, const Monitor& monitor);

}  // namespace tidemark
