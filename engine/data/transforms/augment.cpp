#include "engine/data/transforms/augment.h"

#include <algorithm>
#include <cmath>

namespace tidemark {

Frame random_patch(const StoredSample& sample, const Shape& size, bool has_mask, Random& random) {
    constexpr int max_probes = 100'000;
    const Shape whole = sample.size();
    std::int64_t centre = -1;
    for (int left = has_mask && random.below(3) == 0 ? max_probes : 0; left > 0 && centre < 0;
         --left) {
        const std::int64_t place = random.below(element_count(whole));
        centre = sample.target_at(place) > 0 ? place : -1;
    }

    Frame frame{size};
    for (std::size_t axis = size.size(); axis-- > 0;) {
        const std::int64_t slack = std::max<std::int64_t>(whole[axis] - size[axis], 0);
        frame.corner[axis] =
            centre < 0 ? random.below(slack + 1)
                       : std::clamp<std::int64_t>(centre % whole[axis] - size[axis] / 2, 0, slack);
        centre = centre < 0 ? centre : centre / whole[axis];
    }
    return frame;
}

void move_at_random(Frame& frame, const Augmentation& augmentation, Random& random) {
    const std::size_t rank = frame.size.size();
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t reach =
            std::llround(augmentation.shift * static_cast<double>(frame.size[axis]));
        frame.corner[axis] += random.below(2 * reach + 1) - reach;
        const bool may_flip =
            augmentation.flips_all || (augmentation.flips_width && axis + 1 == rank);
        frame.mirrored[axis] = may_flip && random.below(2) == 0;
    }
    if (augmentation.turns && rank >= 2) {
        // An image that is not square can take only half turns.
        const bool is_square = frame.size[rank - 1] == frame.size[rank - 2];
        const std::int64_t quarters = is_square ? random.below(4) : 2 * random.below(2);
        frame.transposed = quarters % 2 == 1;
        frame.mirrored[rank - 1] = frame.mirrored[rank - 1] != (quarters == 1 || quarters == 2);
        frame.mirrored[rank - 2] = frame.mirrored[rank - 2] != (quarters >= 2);
    }
}

void relight_at_random(Tensor& input, const Augmentation& augmentation, Random& random) {
    if (const auto max = static_cast<float>(augmentation.intensity); max > 0) {
        const float contrast = 1 + random.uniform(-max, max);
        const float brightness = random.uniform(-max, max);
        for (float& value : input.floats()) {
            value = contrast * value + brightness;
        }
    }
}

}  // namespace tidemark
