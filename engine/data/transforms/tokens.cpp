#include "engine/data/transforms/tokens.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/support/error.h"

namespace tidemark {
namespace {

Tensor padded_to(const Tensor& ids, std::int64_t length) {
    std::vector values(ids.floats().begin(), ids.floats().end());
    values.resize(length, -1);
    return {{length}, std::move(values)};
}

}  // namespace

Sample fit_tokens(Sample sample, std::int64_t length, bool has_classes) {
    const Shape stored = sample.input.shape();
    if (stored.size() != 1 || (length > 0 && length_of(sample.input) > length)) {
        reject("is {}, but the model's input takes [{}] tokens", to_string(stored),
               length > 0 ? std::to_string(length) : "L");
    }
    for (const float id : sample.input.floats()) {
        if (id != std::floor(id) || id >= max_vocabulary) {
            reject("holds {}, which is no token's id", id);
        }
    }
    length = length > 0 ? length : stored.front();
    sample.exact_input.clear();
    sample.input = padded_to(sample.input, length);
    if (has_classes && sample.target.shape() == stored) {
        sample.exact_target.clear();
        sample.target = padded_to(sample.target, length);
        std::ranges::transform(sample.input.floats(), sample.target.floats(),
                               sample.target.floats().begin(),
                               [](float id, float label) { return id < 0 ? -1 : label; });
    }
    return sample;
}

Tensor next_tokens(const Tensor& ids) {
    Tensor targets(ids.type());
    float next = -1;
    for (std::size_t place = ids.floats().size(); place-- > 0;) {
        const float id = ids.floats()[place];
        targets.floats()[place] = id < 0 ? -1 : std::exchange(next, id);
    }
    return targets;
}

std::int64_t length_of(const Tensor& ids) {
    const auto backwards = std::views::reverse(ids.floats());
    return backwards.end() - std::ranges::find_if(backwards, [](float id) { return id >= 0; });
}

}  // namespace tidemark
