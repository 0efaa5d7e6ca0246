#include "engine/data/transforms/fitting.h"

#include <algorithm>
#include <cmath>

#include "engine/io/images/geometry.h"
#include "engine/io/images/resize.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

/// Of at most that many samples, spread over the split.
std::vector<Shape> probe_shapes(const Samples& samples, std::int64_t max, const Monitor& monitor) {
    std::vector<Shape> shapes;
    const std::int64_t probes = std::min(samples.count, max);
    for (std::int64_t probe = 0; probe < samples.count && (probe < probes || shapes.empty());
         ++probe) {
        monitor.check();
        try {
            shapes.push_back(
                samples.read(probe < probes ? probe * samples.count / probes : probe, {})
                    .input.shape());
        } catch (const InputError&) {
            continue;  // the scan will name it
        }
    }
    return shapes;
}

std::int64_t median_along(const std::vector<Shape>& shapes, std::size_t axis) {
    std::vector<std::int64_t> lengths;
    for (const Shape& shape : shapes) {
        if (axis < shape.size()) {
            lengths.push_back(shape[axis]);
        }
    }
    std::ranges::sort(lengths);
    return lengths[(lengths.size() - 1) / 2];
}

/// It goes axis by axis, so a copy that has one of the new sizes lies beside the sample.
Bytes resizing_bytes(const Sample& sample, const Shape& input) {
    const Bytes held = sample.input.type().bytes() + std::ssize(sample.target.bytes());
    Bytes copy = 0;
    for (std::size_t axis = 1; axis < input.size(); ++axis) {
        copy = std::max(copy, held / sample.input.shape()[axis] * input[axis]);
    }
    return held + copy + 2 * bytes_for<float>(element_count(input));
}

std::int64_t halvable(std::int64_t length) {
    const std::int64_t unit = length < 32 ? 8 : 16;
    return length < unit ? std::max<std::int64_t>(length, 1) : length / unit * unit;
}

}  // namespace

Shape choose_input(const Samples& samples, Fit fit, const Monitor& monitor) {
    const std::vector<Shape> shapes = probe_shapes(samples, fit == Fit::resize ? 128 : 16, monitor);
    if (shapes.empty() || fit == Fit::exact) {
        return shapes.empty() ? Shape{} : shapes.front();
    }
    Shape size;
    for (std::size_t axis = 1; axis < shapes.front().size(); ++axis) {
        size.push_back(median_along(shapes, axis));
    }
    const std::int64_t longest = size.empty() ? 1 : std::ranges::max(size);
    const std::int64_t limit = size.size() == 3 ? 64 : 256;
    const bool agree = std::ranges::all_of(
        shapes, [&](const Shape& shape) { return without_batch(shape) == size; });
    if (!agree || longest > limit || fit == Fit::patches) {
        for (std::int64_t& length : size) {
            length = halvable(fit == Fit::patches ? std::min(length, limit)
                                                  : length * std::min(limit, longest) / longest);
        }
    }
    return with_batch(std::ranges::max(shapes).front(), size);
}

bool has_dense_target(const Sample& sample) {
    const Shape size = without_batch(sample.input.shape());
    const Shape& target = sample.target.shape();
    return !size.empty() && target.size() >= size.size() && last_axes(target, size.size()) == size;
}

Sample fit_to(Sample sample, const Shape& input, Fit fit, bool classes) {
    if (sample.input.shape() == input || input.empty()) {
        return sample;
    }
    if (fit == Fit::exact || sample.input.shape().size() != input.size() || input.size() == 1) {
        reject("is {}, but the model's input is {}", to_string(sample.input.shape()),
               to_string(input));
    }
    if (fit == Fit::resize) {
        const Shape size = without_batch(input);
        sample.decoding_bytes = std::max(sample.decoding_bytes, resizing_bytes(sample, input));
        if (has_dense_target(sample)) {
            sample.target =
                classes ? resize_mask(sample.target, size) : resize(std::move(sample.target), size);
        }
        sample.input = resize(std::move(sample.input), size);
    }
    sample.input = with_channels(std::move(sample.input), input.front());
    return sample;
}

}  // namespace tidemark
