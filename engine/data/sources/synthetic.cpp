#include "engine/data/sources/synthetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/data/sources/array_source.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

enum class Figure : char { none, round, square, hollow };

struct Canvas {
    std::string_view name;
    std::int64_t samples;
    int dims;
    std::int64_t side;
    /// In the order of Figure.
    std::vector<std::string> classes;

    Shape space() const { return dims == 2 ? Shape{side, side} : Shape{side, side, side}; }
};

/// Draws over whatever is there. Brightness only hints at the class, so that outlines matter.
void draw(const Canvas& canvas, Figure figure, Random& random, std::span<float> image, char* mask) {
    const auto side = static_cast<float>(canvas.side);
    const float radius = canvas.dims == 2 ? random.uniform(6, 11) : random.uniform(4, 7);
    const float brightness = 0.35f + 0.12f * static_cast<float>(figure) + random.uniform(0, 0.2f);
    std::array<float, 3> centre{};
    std::ranges::generate(centre, [&] { return random.uniform(radius, side - radius); });
    for (std::int64_t place = 0; place < std::ssize(image); ++place) {
        float squares = 0;
        float farthest = 0;
        std::int64_t rest = place;
        for (int axis = 0; axis < canvas.dims; ++axis, rest /= canvas.side) {
            const float offset =
                (static_cast<float>(rest % canvas.side) - centre.at(axis)) / radius;
            squares += offset * offset;
            farthest = std::max(farthest, std::abs(offset));
        }
        const float hole = figure == Figure::hollow ? 0.3f : 0;
        if (figure == Figure::square ? farthest < 0.85f : squares >= hole && squares < 1) {
            image[place] = brightness;
            mask[place] = static_cast<char>(figure);
        }
    }
}

Source paint(const Canvas& canvas) {
    const Encoding byte{Encoding::Kind::unsigned_integer, 1};
    const std::int64_t size = element_count(canvas.space());
    const std::string blank(canvas.samples * size, '\0');
    Array x{with_batch(canvas.samples, with_batch(1, canvas.space())), byte, blank};
    Array y{with_batch(canvas.samples, canvas.space()), byte, blank};
    Random random(0, canvas.name);
    for (std::int64_t sample = 0; sample < canvas.samples; ++sample) {
        std::vector<float> image(size, random.uniform(0.12f, 0.25f));
        for (std::int64_t left = 2 + random.below(3); left > 0; --left) {
            const auto figure =
                static_cast<Figure>(1 + random.below(std::ssize(canvas.classes) - 1));
            draw(canvas, figure, random, image, &y.bytes[sample * size]);
        }
        std::ranges::transform(image, &x.bytes[sample * size], [&](float value) {
            const float noisy = std::clamp(value + random.uniform(-0.15f, 0.15f), 0.0f, 1.0f);
            return static_cast<char>(static_cast<int>(255 * noisy));
        });
    }
    BySplit<std::optional<ArrayPair>> pairs;
    pairs[Split::training] = ArrayPair{std::move(x), std::move(y)};
    Source source = array_source("synthetic images of shapes, with masks", std::move(pairs));
    source.classes = canvas.classes;
    return source;
}

}  // namespace

Source generate(std::string_view name) {
    const std::array canvases{
        Canvas{"shapes-2d", 1000, 2, 64, {"background", "disc", "square", "ring"}},
        Canvas{"shapes-3d", 160, 3, 32, {"background", "ball", "cube"}}};
    const auto* const found = std::ranges::find(canvases, name, &Canvas::name);
    if (found == canvases.end()) {
        throw InputError(
            unknown_name("synthetic data", name, {canvases[0].name, canvases[1].name}));
    }
    return paint(*found);
}

}  // namespace tidemark
