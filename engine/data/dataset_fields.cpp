// What a Dataset does for tokens, and for a model's further inputs and outputs.

#include <algorithm>
#include <set>

#include "engine/data/dataset.h"
#include "engine/data/subsets.h"
#include "engine/data/transforms/tokens.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Throws an InputError if the sample cannot be read.
Identity identity_in(const Samples& samples, std::int64_t index) {
    const Sample sample = samples.read(index, {});
    if (samples.identity) {
        return samples.identity(index);
    }
    const SampleId id = hash_of(sample.input.chars());
    return {id, id, id};
}

}  // namespace

/// A sample is known by all its inputs, and is unreadable if any of its fields is.
void Dataset::join_identities() {
    for (const Split split : all_splits) {
        std::vector<std::pair<Samples, bool>> fields;
        for (std::size_t place = 0; place < source_.others.size(); ++place) {
            const DataSettings& own = settings_.others[place];
            if (const Samples& samples = source_.others[place].splits[split];
                samples.count != size(split)) {
                reject("its {} split has {} of '{}', but {} of '{}'", name_of(split),
                       counted(size(split), "sample"), settings_.input_name(),
                       format_count(samples.count), own.input_block + own.output_block);
            }
            fields.emplace_back(source_.others[place].splits[split], !own.is_target_alone());
        }
        source_.splits[split].identity = [first = source_.splits[split],
                                          fields](std::int64_t index) {
            Identity all = identity_in(first, index);
            for (const auto& [samples, is_input] : fields) {
                if (const Identity own = identity_in(samples, index); is_input) {
                    all.id = all.former = scrambled(all.id) + own.id;
                    all.content = scrambled(all.content) + own.content;
                    all.subject = all.subject != 0 ? all.subject : own.subject;
                }
            }
            return all;
        };
    }
}

void Dataset::take_others(Split split, Split from, const Indices& indices,
                          std::vector<Source>& parts) const {
    for (std::size_t place = 0; place < parts.size(); ++place) {
        parts[place].splits[split] = subset(source_.others[place].splits[from], indices);
    }
}

void Dataset::load_others(std::vector<Source> parts, const Monitor& monitor) {
    if (!parts.empty() && spec_.fit == Fit::patches) {
        reject("a model with several inputs or outputs cannot train on patches");
    }
    for (std::size_t place = 0; place < parts.size(); ++place) {
        BySplit<Samples>& splits = parts[place].splits;
        if (splits[Split::training].count ==
            0) {  // it is only scored, and stands in for that split
            splits[Split::training] = *std::ranges::max_element(splits.items, {}, &Samples::count);
        }
        const DataSettings& own = settings_.others[place];
        const std::string block = own.input_block + own.output_block;
        Dataset& other = others_.emplace_back(within("'" + block + "'", [&] {
            return Dataset(std::move(parts[place]), own, {DataUse::Purpose::whole}, monitor);
        }));
        other.spec_.description.block = block;
        spec_.description.others.push_back(other.spec_.description);
        if (own.is_target_alone()) {
            spec_.targets[block] = other.target_;
        } else {
            spec_.inputs[block] = other.spec_.inputs.begin()->second;
        }
        for (const std::string& note : std::span(other.notes_).subspan(1)) {
            notes_.push_back(fmt::format("For '{}': {}", block, note));
        }
    }
}

NamedTensors Dataset::fields_of(Sample sample, Split split, std::int64_t index) const {
    NamedTensors fields;
    if (!settings_.is_target_alone()) {
        fields[settings_.input_name()] = std::move(sample.input);
    }
    if (settings_.input_block.empty() || !settings_.output_block.empty()) {
        fields[settings_.target_name()] = std::move(sample.target);
    }
    for (const Dataset& other : others_) {
        fields.merge(other.example(split, index));
    }
    return fields;
}

void Dataset::settle_tokens(const BySplit<SplitScan>& scans) {
    if (settings_.augmentation != Augmentation{}) {
        reject("'augment' is for images and signals, and not for tokens");
    }
    float highest = 0;
    bool is_padded = false;
    for (const SplitScan& found : scans.items) {
        highest = std::max({highest, found.inputs.max, targets_next_ ? found.targets.max : 0});
        is_padded = is_padded || found.inputs.min < 0;
    }
    const std::int64_t known = settings_.description ? settings_.description->vocabulary : 0;
    const std::int64_t needed = static_cast<std::int64_t>(highest) + 1;
    const std::int64_t vocabulary = spec_.description.vocabulary = settings_.vocabulary.value_or(
        known > 0 && !settings_.is_fine_tuning ? known
                                               : std::max({needed, known, source_.vocabulary}));
    if (needed > vocabulary) {
        reject("holds the token {}, but the model's vocabulary has only {}", needed - 1,
               format_count(vocabulary));
    }
    target_.follows_tokens =
        target_.shape.size() > (settings_.head.has_positions == true ? 0U : 1U);
    if (target_.follows_tokens && is_padded && source_.labelling == Labelling::values) {
        reject("has padding and a value for each token; only classes can be left out at padding");
    }
    if (targets_next_) {
        spec_.description.settings["target"] = "next";
        target_.min = 0;
        target_.max = static_cast<float>(vocabulary - 1);
    }
}

/// A batch is padded to the shortest of a few lengths that its longest sample fits.
void Dataset::measure_lengths(const Monitor& monitor) {
    constexpr std::int64_t min_length = 16;
    std::set<std::int64_t, std::greater<>> used;
    std::vector<std::int64_t> lengths;
    for (const std::int64_t eighths : {1, 2, 4, 6}) {
        lengths.push_back(std::max((input_.front() * eighths / 8 + 7) / 8 * 8, min_length));
    }
    for (const Split split : all_splits) {
        lengths_[split] = SpooledVector<std::int32_t>(spec_.footprint.share);
        for (std::int64_t index = 0; index < size(split); ++index) {
            monitor.check();
            const std::int64_t own = length_of(read_fitted(split, index).input);
            lengths_[split].push_back(static_cast<std::int32_t>(own));
            if (const auto fits = std::ranges::lower_bound(lengths, own); fits != lengths.end()) {
                used.insert(*fits);
            }
        }
    }
    // A bucket that only a few samples fit would hardly ever get a whole batch.
    for (const std::int64_t length : used) {
        const std::int64_t fitting = std::ranges::count_if(
            lengths_[Split::training], [&](std::int64_t own) { return own <= length; });
        if (length < input_.front() && 10 * fitting >= size(Split::training) &&
            source_.others.empty() &&
            (!target_.follows_tokens || source_.labelling != Labelling::values)) {
            SampleShapes& bucket =
                spec_.buckets.emplace_back(SampleShapes{{settings_.input_name(), {length}}});
            if (target_.follows_tokens) {
                bucket[settings_.target_name()] = {length};
            }
        }
    }
}

}  // namespace tidemark
