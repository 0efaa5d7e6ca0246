#include "engine/interop/onnx/import/layouts.h"

#include <algorithm>

namespace tidemark::interop {

namespace {

constexpr std::size_t max_block_axes = 4;

[[noreturn]] void refuse_batch(const Signal& x) {
    reject(
        "Tidemark keeps the batch as the first axis, with at least one more, but its input is {}",
        to_string(x.shape()));
}

/// The order of a block's own axes that makes this walk; if several do, one that gives `shape`.
std::optional<Shape> find_permutation(const Outlet& x, const Runs& walk, const Shape& shape) {
    const Arrangement own{x.shape, Arrangement::plain(1, x.shape).runs};
    std::optional<Shape> found;
    Shape order = axes_in_order(x.shape.size());
    do {
        if (const auto turned = own.transposed(order);
            turned && turned->runs == walk && (!found || turned->shape == shape)) {
            found = order;
        }
    } while (std::ranges::next_permutation(order).found);
    return found;
}

/// The groups of a channel shuffle that makes this walk.
std::optional<std::int64_t> find_shuffle(const Outlet& x, const Runs& walk) {
    const std::int64_t each = walk.front().size;
    const std::int64_t groups = x.channels() / each;
    const std::int64_t positions = x.positions();
    const Runs shuffle{{each, positions}, {groups, each * positions}, {positions, 1}};
    return groups > 1 && merged(shuffle) == walk ? std::optional(groups) : std::nullopt;
}

/// Any walk is a permutation of axes that are its runs.
Outlet permute_runs(ModelBuilder& model, const Outlet& x, const Runs& walk) {
    if (walk.size() > max_block_axes) {
        reject("its input has {} axes in a new order, and Tidemark's blocks have at most {}",
               walk.size(), max_block_axes);
    }
    Shape sizes(walk.size());
    Shape order;
    for (const Run& run : walk) {
        order.push_back(std::ranges::count_if(
            walk, [&](const Run& other) { return other.stride > run.stride; }));
        sizes[order.back()] = run.size;
    }
    return model.rearrange(model.reshape(x, sizes), "permute", {{"order", PropertyValue(order)}});
}

/// Blocks that put the values of `x` in the order of a walk, and in that shape.
Outlet realize(ModelBuilder& model, Outlet x, const Runs& runs, const Shape& shape) {
    if (const Runs walk = within_sample(runs); walk.size() > 1) {
        if (const auto order = find_permutation(x, walk, shape)) {
            x = model.rearrange(x, "permute", {{"order", PropertyValue(*order)}});
        } else if (const auto groups = find_shuffle(x, walk);
                   groups && shape.front() == x.channels()) {
            x = model.rearrange(x, "channel_shuffle", {{"groups", *groups}});
        } else {
            x = permute_runs(model, x, walk);
        }
    }
    return model.reshape(x, shape);
}

/// From a source of that shape, which has `axis` first and the other values in the file's order.
Signal moved_to_channels(ModelBuilder& model, const Signal& x, std::size_t axis,
                         const Shape& shape) {
    std::optional<AxisRuns> runs = x.arrangement.around(axis);
    if (!runs) {
        return moved_to_channels(model, in_stated_order(model, x), axis, shape);
    }
    if (std::ranges::any_of(runs->along, &Run::is_batch)) {
        reject("it works along the batch, and Tidemark keeps samples apart");
    }
    const Outlet y =
        realize(model, x.source, merged({runs->along, runs->before, runs->after}), shape);
    std::int64_t stride = y.positions();
    runs->along = {{y.channels(), stride}};
    for (Runs* part : {&runs->before, &runs->after}) {
        for (Run& run : *part) {
            if (!run.is_batch()) {
                run.stride = stride /= run.size;
            }
        }
    }
    return {y, {x.shape(), merged({runs->before, runs->along, runs->after})}};
}

}  // namespace

Shape Signal::sample() const {
    if (!arrangement.has_batch_first()) {
        refuse_batch(*this);
    }
    return without_batch(shape());
}

bool Signal::has_channels_at(std::size_t axis) const {
    const auto runs = arrangement.around(axis);
    return runs && runs->along == merged(Runs{{source.channels(), source.positions()}});
}

std::size_t Signal::channel_axis() const {
    if (shape().size() < 2) {
        refuse_batch(*this);
    }
    for (std::size_t axis = shape().size() - 1; axis > 1 && !has_channels_at(1); --axis) {
        if (has_channels_at(axis)) {
            return axis;
        }
    }
    return 1;
}

Signal Signal::with_source(const Outlet& y, std::size_t axis) const {
    const std::optional<AxisRuns> runs = arrangement.around(axis);
    if (!runs) {
        throw std::logic_error("a signal does not have its channels on one axis");
    }
    Shape sizes = shape();
    sizes[axis] = y.channels();
    element_count(sizes);  // refuses too many
    const Runs channels{{y.channels(), y.positions()}};
    return {y, {sizes, merged({runs->before, channels, runs->after})}};
}

Signal as_signal(const Outlet& y, std::int64_t batch, std::size_t axis) {
    const Arrangement plain = Arrangement::plain(batch, y.shape);
    Shape order = axes_in_order(plain.shape.size());
    std::rotate(order.begin() + 1, order.begin() + 2,
                order.begin() + static_cast<std::ptrdiff_t>(axis) + 1);
    return {y, plain.transposed(order).value_or(plain)};
}

Signal with_channels_at(ModelBuilder& model, const Signal& x, std::size_t axis) {
    if (x.has_channels_at(axis)) {
        return x;
    }
    if (axis > 0 && x.arrangement.has_batch_first() && x.sample().size() <= max_block_axes) {
        return in_stated_order(model, x, axis);
    }
    const std::int64_t channels = x.shape()[axis];
    const std::int64_t positions = element_count(x.source.shape) / channels;
    return moved_to_channels(model, x, axis, {channels, positions});
}

Signal in_stated_order(ModelBuilder& model, const Signal& x, std::size_t axis) {
    Shape shape = x.sample();
    if (axis == 0) {
        reject("it works along the batch, and Tidemark keeps samples apart");
    }
    if (axis == 1) {
        return as_signal(realize(model, x.source, x.arrangement.runs, shape), x.shape().front());
    }
    const auto moved = shape.begin() + static_cast<std::ptrdiff_t>(axis) - 1;
    std::rotate(shape.begin(), moved, moved + 1);
    return moved_to_channels(model, x, axis, shape);
}

Signal transposed(ModelBuilder& model, const Signal& x, const Shape& order) {
    const std::optional<Arrangement> turned = x.arrangement.transposed(order);
    return turned ? Signal{x.source, *turned} : transposed(model, in_stated_order(model, x), order);
}

}  // namespace tidemark::interop
