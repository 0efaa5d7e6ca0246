#include "engine/data/scan.h"

#include <cmath>
#include <deque>
#include <future>
#include <thread>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Hands the results of `work(first, end)` to `take`, in order.
template <class MaxThreads, class Work, class Take>
void in_stretches(std::int64_t count, const MaxThreads& max_threads, const Monitor& monitor,
                  const Work& work, const Take& take) {
    const std::int64_t stretch = std::clamp<std::int64_t>(count / 100, 1, 1024);
    const unsigned cores = std::max(std::thread::hardware_concurrency(), 1U);
    std::deque<std::future<decltype(work(0, 0))>> running;
    for (std::int64_t started = 0, done = 0; done < count; done += stretch) {
        monitor.report(done, count);
        for (; started < count && running.size() < std::min(cores, max_threads());
             started += stretch) {
            running.push_back(
                std::async(std::launch::async, work, started, std::min(started + stretch, count)));
        }
        take(running.front().get());
        running.pop_front();
    }
}

ValueRange range_of(const Tensor& tensor, std::string_view what, bool may_have_gaps = false) {
    ValueRange range;
    for (const float value : tensor.floats()) {
        if (std::isfinite(value)) {
            range.include({value, value});
        } else if (!may_have_gaps || !std::isnan(value)) {
            reject("its {} holds {}", what, value);
        }
    }
    return range;
}

/// A mask is mostly long runs of one class.
std::map<float, std::int64_t> count_labels(std::span<const float> labels) {
    std::map<float, std::int64_t> counts;
    for (auto run = labels.begin(); run != labels.end();) {
        const auto end =
            std::find_if(run, labels.end(), [&](float label) { return label != *run; });
        counts[*run] += end - run;
        run = end;
    }
    return counts;
}

Identity identify(const Samples& samples, std::int64_t index, const Sample& sample) {
    if (samples.identity) {
        return samples.identity(index);
    }
    const SampleId content = hash_of(sample.input.chars());
    // A file stays itself when the model's input gets another size.
    const SampleId id = samples.file ? hash_of_file(samples.file(index)) : content;
    return {id, content, id};
}

void include_sample(SplitScan& found, const Samples& samples, std::int64_t index,
                    const Sample& sample, Labelling labelling) {
    const ValueRange inputs = range_of(sample.input, "input", samples.row != nullptr);
    const ValueRange targets = range_of(sample.target, "target");
    const std::span target = sample.target.floats();
    ScannedSample scanned{index, identify(samples, index, sample), hash_of(sample.target.chars()),
                          target.size() == 1 ? target.front() : 0};
    found.decoding_bytes =
        std::max(found.decoding_bytes,
                 sample.decoding_bytes > 0
                     ? sample.decoding_bytes
                     : 2 * (std::ssize(sample.input.bytes()) + std::ssize(sample.target.bytes())));
    found.inputs.include(inputs);
    found.targets.include(targets);
    if (found.samples.empty()) {
        found.target = sample.target.shape();
    }
    if (labelling == Labelling::numbers || labelling == Labelling::codes) {
        const auto counts = count_labels(target);
        for (const auto& [label, count] : counts) {
            found.labels[label] += count;
        }
        // More are quantities, such as depths.
        if (constexpr std::size_t max_in_a_mask = 1000;
            target.size() > 1 && counts.size() <= max_in_a_mask) {
            scanned.first_label = found.mask_labels.size();
            scanned.label_count = static_cast<std::int32_t>(counts.size());
            for (const auto& [label, count] : counts) {
                found.mask_labels.push_back({label, count});
            }
        }
    }
    if (samples.file && labelling != Labelling::values) {
        SampleMoments moments;
        moments.include(sample);
        for (const Moments& channel : moments.input) {
            found.moments.push_back(
                {static_cast<float>(channel.count), static_cast<float>(channel.mean),
                 static_cast<float>(std::sqrt(std::max(channel.squares, 0.0) / channel.count))});
        }
    }
    found.samples.push_back(scanned);
}

void include_scan(SplitScan& found, SplitScan next) {
    if (found.samples.empty()) {
        found.target = next.target;
    }
    for (ScannedSample sample : next.samples) {
        sample.first_label += found.mask_labels.size();
        found.samples.push_back(sample);
    }
    found.mask_labels.append(next.mask_labels);
    found.moments.append(next.moments);
    found.unreadable.include(std::move(next.unreadable));
    std::ranges::move(next.sizes, std::back_inserter(found.sizes));
    found.decoding_bytes = std::max(found.decoding_bytes, next.decoding_bytes);
    found.inputs.include(next.inputs);
    found.targets.include(next.targets);
    for (const auto& [label, count] : next.labels) {
        found.labels[label] += count;
    }
}

}  // namespace

void UnreadableList::include(UnreadableList next) {
    next.listed.resize(std::min(next.listed.size(), max_listed - listed.size()));
    std::ranges::move(next.listed, std::back_inserter(listed));
    count += next.count;
}

std::vector<std::string> UnreadableList::lines(std::size_t max) const {
    std::vector<std::string> found;
    for (const Unreadable& sample : std::span(listed).first(std::min(max, listed.size()))) {
        found.push_back(printable(sample.name) + ": " + sample.cause);
    }
    if (const std::int64_t more = count - std::ssize(found); more > 0) {
        found.push_back(fmt::format("and {} more", format_count(more)));
    }
    return found;
}

std::vector<MaskLabel> SplitScan::labels_of(const ScannedSample& sample) const {
    std::vector<MaskLabel> found(sample.label_count);
    mask_labels.read(sample.first_label, found);
    return found;
}

unsigned count_decoders(Bytes decoding_bytes, Bytes share) {
    return static_cast<unsigned>(std::clamp<Bytes>(
        std::max(share, 32 * mebibyte) / std::max<Bytes>(decoding_bytes, 1), 1, 8));
}

SplitScan scan(const Samples& samples, const ReadSample& read, Labelling labelling, Fit fit,
               Bytes share, const Monitor& monitor) {
    const auto scan_of = [&](std::int64_t first, std::int64_t end) {
        SplitScan found;
        for (std::int64_t index = first; index < end; ++index) {
            monitor.check();
            try {
                const Sample sample = read(index);
                include_sample(found, samples, index, sample, labelling);
                if (fit == Fit::patches) {
                    found.sizes.push_back(without_batch(sample.input.shape()));
                }
            } catch (const MemoryShortage& error) {
                // Never skipped, or the samples would depend on what else is running.
                reject_at(samples.name(index), error);
            } catch (const InputError& error) {
                found.unreadable.include({{{samples.name(index), error.what()}}, 1});
            }
        }
        return found;
    };
    SplitScan found{SpooledVector<ScannedSample>(share), SpooledVector<MaskLabel>(share)};
    found.moments = SpooledVector<BriefMoments>(share);
    // The first samples tell how large they are.
    const auto threads = [&] {
        return found.samples.empty() ? 1 : count_decoders(found.decoding_bytes, share);
    };
    in_stretches(samples.count, threads, monitor, scan_of,
                 [&](SplitScan next) { include_scan(found, std::move(next)); });
    return found;
}

SampleMoments measure(const SplitScan& found, const Indices& places, const ReadSample& read,
                      Bytes share, const Monitor& monitor) {
    const auto moments_in = [&](std::int64_t first, std::int64_t end) {
        SampleMoments moments;
        for (; first < end; ++first) {
            const std::int64_t place = places[first];
            if (found.moments.empty()) {
                moments.include(read(found.samples[place].index));
            } else {
                moments.input.resize(found.moments.size() / found.samples.size());
                std::int64_t own = place * std::ssize(moments.input);
                for (Moments& channel : moments.input) {
                    const auto [count, mean, deviation] = found.moments[own++];
                    channel.include({count, mean, double{count} * deviation * deviation});
                }
            }
        }
        return moments;
    };
    SampleMoments all;
    const auto threads = [&] { return std::min(count_decoders(found.decoding_bytes, share), 2U); };
    in_stretches(std::ssize(places), threads, {monitor.stop}, moments_in,
                 [&](const SampleMoments& next) { all.include(next); });
    return all;
}

}  // namespace tidemark
