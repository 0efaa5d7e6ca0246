#include "engine/data/survey.h"

#include <cmath>
#include <deque>
#include <future>
#include <thread>

#include "engine/support/error.h"

namespace tidemark {

namespace {

ValueRange range_of(const Tensor& tensor, std::string_view what) {
    ValueRange range;
    for (const float value : tensor.floats()) {
        if (!std::isfinite(value)) {
            reject("its {} holds {}", what, value);
        }
        range.include({value, value});
    }
    return range;
}

/// A mask is mostly long runs of one class.
void count_labels(std::span<const float> labels, std::map<float, std::int64_t>& counts) {
    for (auto run = labels.begin(); run != labels.end();) {
        const auto end =
            std::find_if(run, labels.end(), [&](float label) { return label != *run; });
        counts[*run] += end - run;
        run = end;
    }
}

void include_sample(Survey& found, const Sample& sample, Labelling labelling, Fit fit) {
    const ValueRange inputs = range_of(sample.input, "input");
    found.targets.include(range_of(sample.target, "target"));
    found.inputs.include(inputs);
    if (found.readable.empty()) {
        found.target = sample.target.shape();
    }
    if (fit == Fit::patches) {
        found.sizes.push_back(without_batch(sample.input.shape()));
    }
    if (labelling == Labelling::numbers || labelling == Labelling::codes) {
        count_labels(sample.target.floats(), found.labels);
    }
    found.channels.resize(sample.input.shape().front());
    const std::size_t area = sample.input.floats().size() / found.channels.size();
    for (std::size_t channel = 0; channel < found.channels.size(); ++channel) {
        found.channels[channel].include(sample.input.floats().subspan(channel * area, area));
    }
}

void include_survey(Survey& found, const Survey& next) {
    const auto append = [](auto& to, const auto& from) {
        to.insert(to.end(), from.begin(), from.end());
    };
    if (found.readable.empty()) {
        found.target = next.target;
    }
    append(found.readable, next.readable);
    append(found.unreadable, next.unreadable);
    append(found.sizes, next.sizes);
    found.inputs.include(next.inputs);
    found.targets.include(next.targets);
    for (const auto& [label, count] : next.labels) {
        found.labels[label] += count;
    }
    found.channels.resize(std::max(found.channels.size(), next.channels.size()));
    for (std::size_t channel = 0; channel < next.channels.size(); ++channel) {
        found.channels[channel].include(next.channels[channel]);
    }
}

}  // namespace

void Moments::include(std::span<const float> values) {
    // Sums are taken about a value from the data, so that a large mean does not swamp the variance.
    const double origin = values.front();
    double sum = 0;
    double square = 0;
    for (const float value : values) {
        sum += value - origin;
        square += (value - origin) * (value - origin);
    }
    const auto size = static_cast<double>(values.size());
    include(Moments{size, origin + sum / size, square - sum * sum / size});
}

// Chan, Golub and LeVeque's pairwise update.
void Moments::include(const Moments& other) {
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + gap * gap * count * share;
    mean += gap * share;
    count += other.count;
}

Normalization Survey::normalization() const {
    Normalization found;
    for (const Moments& channel : channels) {
        const auto deviation = static_cast<float>(std::sqrt(channel.squares / channel.count));
        found.mean.push_back(static_cast<float>(channel.mean));
        found.deviation.push_back(std::isnormal(deviation) ? deviation : 1);  // a constant channel
    }
    return found;
}

Survey survey(const Samples& samples, const std::function<Sample(std::int64_t)>& read,
              Labelling labelling, Fit fit, const Monitor& monitor) {
    const std::int64_t stretch = std::clamp<std::int64_t>(samples.count / 100, 1, 1024);
    const auto survey_from = [&](std::int64_t first) {
        Survey found;
        for (std::int64_t index = first; index < std::min(first + stretch, samples.count);
             ++index) {
            monitor.check();
            try {
                include_sample(found, read(index), labelling, fit);
                found.readable.push_back(index);
            } catch (const MemoryShortage& error) {
                // Never skipped, or the samples would depend on what else is running.
                reject_at(samples.name(index), error);
            } catch (const InputError& error) {
                found.unreadable.push_back({samples.name(index), error.what()});
            }
        }
        return found;
    };
    // Each thread holds a whole sample, and volumes are large.
    const std::size_t threads =
        std::clamp(std::thread::hardware_concurrency(), 1U, fit == Fit::patches ? 2U : 8U);
    Survey found;
    std::deque<std::future<Survey>> running;
    for (std::int64_t started = 0, done = 0; done < samples.count; done += stretch) {
        monitor.report(done, samples.count);
        for (; started < samples.count && running.size() < threads; started += stretch) {
            running.push_back(std::async(std::launch::async, survey_from, started));
        }
        include_survey(found, running.front().get());
        running.pop_front();
    }
    return found;
}

}  // namespace tidemark
