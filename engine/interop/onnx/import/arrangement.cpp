#include "engine/interop/onnx/import/arrangement.h"

#include <algorithm>
#include <numeric>

namespace tidemark::interop {

namespace {

/// Shares the runs out among axes of these sizes, which must have as many values in all.
std::optional<std::vector<Runs>> cut_runs(Runs runs, const Shape& sizes) {
    std::vector<Runs> parts;
    auto next = runs.begin();
    for (std::int64_t left : sizes) {
        Runs& part = parts.emplace_back();
        for (; left > 1; left /= part.back().size) {
            if (left % next->size == 0) {
                part.push_back(*next++);
            } else if (next->size % left == 0 && !next->is_batch()) {
                next->size /= left;
                part.push_back({left, next->size * next->stride});
            } else {
                return std::nullopt;
            }
        }
    }
    return parts;
}

}  // namespace

Runs merged(const Runs& runs) {
    Runs fewest;
    for (const Run& run : runs) {
        if (run.size == 1) {
            continue;
        }
        if (!fewest.empty() && fewest.back().stride == run.size * run.stride) {
            fewest.back() = {fewest.back().size * run.size, run.stride};
        } else {
            fewest.push_back(run);
        }
    }
    return fewest;
}

Runs merged(const std::vector<Runs>& parts) {
    Runs all;
    for (const Runs& part : parts) {
        all.insert(all.end(), part.begin(), part.end());
    }
    return merged(all);
}

Runs within_sample(Runs runs) {
    std::erase_if(runs, [](const Run& run) { return run.is_batch(); });
    return merged(runs);
}

Arrangement Arrangement::plain(std::int64_t batch, const Shape& sample) {
    const Shape shape = with_batch(batch, sample);
    return {shape, merged(Runs{{batch, 0}, {element_count(shape) / batch, 1}})};
}

std::int64_t Arrangement::batch() const {
    const auto found = std::ranges::find_if(runs, &Run::is_batch);
    return found == runs.end() ? 1 : found->size;
}

bool Arrangement::has_batch_first() const {
    return shape.size() > 1 && shape.front() == batch() &&
           (batch() == 1 || runs.front().is_batch());
}

bool Arrangement::is_plain() const {
    return has_batch_first() && within_sample(runs).size() <= 1;
}

std::optional<std::vector<Runs>> Arrangement::by_axis() const {
    return cut_runs(runs, shape);
}

std::optional<AxisRuns> Arrangement::around(std::size_t axis) const {
    const auto place = shape.begin() + static_cast<std::ptrdiff_t>(axis);
    const auto parts = cut_runs(runs, {element_count({shape.begin(), place}), *place,
                                       element_count({place + 1, shape.end()})});
    if (!parts) {
        return std::nullopt;
    }
    return AxisRuns{(*parts)[0], (*parts)[1], (*parts)[2]};
}

std::optional<Arrangement> Arrangement::transposed(const Shape& order) const {
    const auto parts = by_axis();
    if (!parts) {
        return std::nullopt;
    }
    Shape sizes;
    std::vector<Runs> moved;
    for (const std::int64_t axis : order) {
        sizes.push_back(shape[axis]);
        moved.push_back((*parts)[axis]);
    }
    return Arrangement{sizes, merged(moved)};
}

Shape axes_in_order(std::size_t rank) {
    Shape axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

}  // namespace tidemark::interop
