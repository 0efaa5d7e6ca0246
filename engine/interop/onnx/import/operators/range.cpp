#include "engine/interop/onnx/import/operators/range.h"

#include <algorithm>

#include "engine/interop/onnx/import/constants.h"

namespace tidemark::interop {

namespace {

/// Adds the block that takes a range of one run, if that run leads an axis of `x`.
std::optional<Outlet> cut_run(const NodeView& view, const Outlet& x, const Run& run,
                              const AxisRange& range) {
    if (range.count == 1 && run == Run{x.positions(), 1}) {
        return view.model.add(view.name(), "select", {{"position", range.begin}}, {x});
    }
    std::int64_t span = element_count(x.shape);
    for (std::size_t axis = 0; axis < x.shape.size(); span /= x.shape[axis++]) {
        if (span != run.size * run.stride || x.shape[axis] % run.size != 0) {
            continue;
        }
        const std::int64_t each = x.shape[axis] / run.size;
        if (axis == 0) {
            return view.model.add(view.name(), "slice",
                                  {{"start", range.begin * each}, {"count", range.count * each}},
                                  {x});
        }
        Window borders(x.shape.size() - 1);
        borders[axis - 1].pad_before = range.begin * each;
        borders[axis - 1].pad_after = (run.size - range.begin - range.count) * each;
        return view.model.add(view.name(), "crop", {{"cropping", padding_of(borders)}}, {x});
    }
    return std::nullopt;
}

/// None unless the range is one of an axis of the signal's source as well.
std::optional<Signal> cut_source(const NodeView& view, const Signal& x, const AxisRange& range) {
    std::optional<AxisRuns> runs = x.arrangement.around(range.axis);
    if (!runs || runs->along.size() != 1 || runs->along.front().is_batch()) {
        return std::nullopt;
    }
    const Run whole = runs->along.front();
    const std::optional<Outlet> y = cut_run(view, x.source, whole, range);
    if (!y) {
        return std::nullopt;
    }
    for (Runs* part : {&runs->before, &runs->after}) {
        for (Run& run : *part) {
            run.stride =
                run.stride > whole.stride ? run.stride / whole.size * range.count : run.stride;
        }
    }
    Shape shape = x.shape();
    shape[range.axis] = range.count;
    const Runs taken{{range.count, whole.stride}};
    return Signal{*y, {shape, merged({runs->before, taken, runs->after})}};
}

Signal take_range(const NodeView& view, const Signal& x, const AxisRange& range) {
    if (range.count == 0 || (range.step != 1 && range.count > 1)) {
        reject(
            "Tidemark takes only a range of places that are next to each other, and at least one");
    }
    if (range.count == x.shape()[range.axis]) {
        return x;
    }
    std::optional<Signal> y = cut_source(view, x, range);
    if (!y) {
        y = cut_source(view, in_stated_order(view.model, x), range);
    }
    if (!y) {
        reject("it takes a part of the batch");
    }
    return *y;
}

}  // namespace

Signal import_slice(const NodeView& view) {
    Signal x = view.signal();
    for (const AxisRange& range :
         slice_ranges(view.node, x.shape(),
                      {view.optional_constant(1), view.optional_constant(2),
                       view.optional_constant(3), view.optional_constant(4)})) {
        x = take_range(view, x, range);
    }
    return x;
}

Signal import_gather(const NodeView& view) {
    const std::size_t axis = view.axis(0);
    const Constant& indices = view.constant(1);
    const Shape places = indices.integers();
    const auto place = [&](std::int64_t index) {
        return static_cast<std::int64_t>(place_of_axis(index, view.signal().shape()[axis]));
    };
    if (places.empty() || std::ranges::adjacent_find(places, [&](std::int64_t a, std::int64_t b) {
                              return place(b) != place(a) + 1;
                          }) != places.end()) {
        reject("Tidemark gathers only places that follow each other");
    }
    Signal y = take_range(view, view.signal(), {axis, place(places.front()), std::ssize(places)});
    Shape& shape = y.arrangement.shape;
    shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)),
                 indices.shape.begin(), indices.shape.end());
    element_count(shape);  // refuses too many axes
    return y;
}

Signal import_split(const NodeView& view) {
    return take_range(view, view.signal(),
                      split_range(view.node, view.signal().shape(), view.optional_constant(1)));
}

}  // namespace tidemark::interop
