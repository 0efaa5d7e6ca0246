#include "engine/data/sources/array_source.h"

#include <algorithm>
#include <memory>

#include "engine/support/error.h"

namespace tidemark {

namespace {

constexpr std::array channel_axes{ChannelAxis::first, ChannelAxis::last, ChannelAxis::none};

bool holds_pixels(const Encoding& encoding) {
    return encoding.kind == Encoding::Kind::unsigned_integer && encoding.width <= 2;
}

Shape channels_first(Shape stored, ChannelAxis axis) {
    if (axis == ChannelAxis::none || stored.empty()) {
        return with_batch(1, std::move(stored));
    }
    if (axis == ChannelAxis::last) {
        std::ranges::rotate(stored, stored.end() - 1);
    }
    return stored;
}

/// By the sizes alone. Float32 is what a script that knows PyTorch's order writes, so it is taken
/// as it is unless it plainly is an image with its colours last.
ChannelAxis guess_channels(const Array& x) {
    constexpr std::int64_t max_colours = 4;
    const Shape shape = x.sample_shape();
    if (shape.size() < 2 || shape.front() <= max_colours) {
        return ChannelAxis::first;
    }
    const bool is_float32 = !x.encoding.is_integer() && x.encoding.width == 4;
    if (shape.size() > 2 && shape.back() <= max_colours) {
        const bool is_image_file = shape.back() % 2 == 1 && shape[0] >= 8 && shape[1] >= 8;
        return is_image_file || !is_float32 ? ChannelAxis::last : ChannelAxis::first;
    }
    const bool is_square = shape[0] == shape[1] && shape[1] == shape.back();
    return shape.size() < 4 && (holds_pixels(x.encoding) || (is_square && !is_float32))
               ? ChannelAxis::none
               : ChannelAxis::first;
}

/// The model's input settles it, or else the setting, or else a mask's shape, or else the guess.
ChannelAxis find_channels(const ArrayPair& pair, const DataSettings& settings) {
    const Shape& input = settings.input;
    const ChannelAxis guess = settings.channels.value_or(guess_channels(pair.x));
    const auto suits = [&](ChannelAxis axis) {
        const Shape shape = channels_first(pair.x.sample_shape(), axis);
        if (!input.empty()) {
            return shape == input;
        }
        return !settings.channels && pair.y && pair.y->encoding.is_integer() && shape.size() > 2 &&
               shape.size() < 5 && without_batch(shape) == pair.y->sample_shape();
    };
    const auto* const found = std::ranges::find_if(channel_axes, suits);
    return suits(guess) || found == channel_axes.end() ? guess : *found;
}

template <class Number>
std::vector<Number> read_numbers(const Array& array, std::int64_t index, const Shape& shape,
                                 bool transposes) {
    std::vector<Number> values(element_count(shape));
    array.read(index, std::span(values));
    if (transposes && shape.front() > 1) {
        const std::vector<Number> stored = values;
        const std::size_t channels = shape.front();
        const std::size_t positions = stored.size() / channels;
        for (std::size_t place = 0; place < stored.size(); ++place) {
            values[place % channels * positions + place / channels] = stored[place];
        }
    }
    return values;
}

Tensor read_sample(const Array& array, std::int64_t index, const Shape& shape, bool transposes,
                   std::vector<double>& exact) {
    if (!array.encoding.is_wide()) {
        return {shape, read_numbers<float>(array, index, shape, transposes)};
    }
    exact = read_numbers<double>(array, index, shape, transposes);
    return {shape, std::vector<float>(exact.begin(), exact.end())};
}

/// For a model whose pixels run from 0 to 1.
void scale_pixels(Tensor& input, const Encoding& encoding) {
    if (holds_pixels(encoding)) {
        const float white = encoding.width == 1 ? 255 : 65'535;
        for (float& value : input.floats()) {
            value /= white;
        }
    } else if (const float max = std::ranges::max(input.floats());
               max > (encoding.is_integer() ? 1.0f : 16.0f)) {
        // Noise or a filter may take floats a little beyond 1, but not this far.
        reject(
            R"(holds {}, but the model's pixels run from 0 to 1; save it as uint8 or scale it, or set "pixels" to "raw")",
            max);
    }
}

Samples samples_of(ArrayPair arrays, ChannelAxis axis, bool are_scaled) {
    const Shape input = channels_first(arrays.x.sample_shape(), axis);
    if (input.size() > 4) {
        reject("its samples are {}, but at most [C, D, H, W] is supported", to_string(input));
    }
    check_room(bytes_for<float>(element_count(input)), "a sample of " + to_string(input));
    // A target with the input's axes has its channels in the same place. A mask has none.
    Shape target = arrays.y ? arrays.y->sample_shape() : Shape{};
    const bool has_channels = arrays.y && target.size() > 1 &&
                              target.size() + 1 == arrays.x.shape.size() &&
                              (axis == ChannelAxis::last || !arrays.y->encoding.is_integer());
    target = has_channels ? channels_first(target, axis) : target;

    const auto pair = std::make_shared<const ArrayPair>(std::move(arrays));
    Samples samples{.count = pair->x.samples()};
    samples.name = [](std::int64_t index) { return fmt::format("sample {}", index); };
    samples.read = [=, is_last = axis == ChannelAxis::last](std::int64_t index, const Shape&) {
        Sample sample;
        sample.input = read_sample(pair->x, index, input, is_last, sample.exact_input);
        if (are_scaled) {
            scale_pixels(sample.input, pair->x.encoding);
        }
        if (const std::optional<Array>& y = pair->y) {
            sample.target =
                read_sample(*y, index, target, is_last && has_channels, sample.exact_target);
        }
        return sample;
    };
    if (const std::optional<Array>& labels = pair->y;
        labels && labels->encoding.is_integer() && element_count(target) == 1) {
        samples.label = [pair, y = &*labels](std::int64_t index) {
            float label = 0;
            y->read(index, std::span(&label, 1));
            return label;
        };
    }
    return samples;
}

/// Returns what its numbers are, unless they are floats, of which only their range can tell.
std::optional<Pixels> describe_array(Source& source, const Array& x, ChannelAxis axis,
                                     const DataSettings& settings) {
    constexpr std::array names{"first", "last", "none"};
    constexpr std::array words{"their channels first", "their channels last", "no channel axis"};
    source.settings["channels"] = names.at(static_cast<std::size_t>(axis));
    if (!settings.channels && x.shape.size() > 2 && x.shape[1] > 1) {
        source.notes.push_back(
            fmt::format("Samples of {} are taken to have {}; 'channels' says otherwise.",
                        to_string(x.sample_shape()), words.at(static_cast<std::size_t>(axis))));
    }
    if (!settings.pixels && !x.encoding.is_integer() && x.shape.size() > 2) {
        return std::nullopt;
    }
    const Pixels pixels =
        settings.pixels.value_or(holds_pixels(x.encoding) ? Pixels::scaled : Pixels::raw);
    source.settings["pixels"] = pixels == Pixels::scaled ? "scaled" : "raw";
    if (holds_pixels(x.encoding) && !settings.has_tokens && !settings.is_target_alone()) {
        source.notes.push_back(fmt::format(
            "Its integers are {}; 'pixels' says otherwise.",
            pixels == Pixels::scaled ? "pixels, and are scaled to 0..1" : "taken as they are"));
    }
    return pixels;
}

}  // namespace

Source array_source(std::string format, BySplit<std::optional<ArrayPair>> pairs,
                    const DataSettings& settings) {
    Source source{
        .format = std::move(format), .labelling = Labelling::numbers, .is_in_memory = true};
    std::optional<ChannelAxis> channels;
    std::optional<Pixels> pixels;
    for (const Split split : all_splits) {
        std::optional<ArrayPair>& pair = pairs[split];
        if (!pair) {
            continue;
        }
        if (!channels) {
            channels = find_channels(*pair, settings);
            pixels = describe_array(source, pair->x, *channels, settings);
            const Encoding& stored = pair->x.encoding;
            source.levels = pixels == Pixels::scaled && holds_pixels(stored)
                                ? std::int64_t{1} << (8 * stored.width)
                                : static_cast<std::int64_t>(stored.is_integer());
        } else if (!pixels && holds_pixels(pair->x.encoding)) {
            reject(
                R"(its {} split holds integer pixels and its first split floats; set "pixels" to "scaled" if those run from 0 to 1, and else to "raw")",
                name_of(split));
        }
        if (!pair->y) {
            source.labelling = Labelling::none;
        } else if (!pair->y->encoding.is_integer()) {
            source.labelling = Labelling::values;
        }
        source.is_in_memory = source.is_in_memory && !pair->x.store;
        source.splits[split] = samples_of(std::move(*pair), *channels, pixels == Pixels::scaled);
    }
    return source;
}

Source array_source(std::string format, BySplit<std::optional<ArrayPair>> pairs) {
    DataSettings settings{Model{}};
    settings.channels = ChannelAxis::first;
    return array_source(std::move(format), std::move(pairs), settings);
}

}  // namespace tidemark
