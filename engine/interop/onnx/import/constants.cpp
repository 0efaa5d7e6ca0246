#include "engine/interop/onnx/import/constants.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "engine/interop/onnx/import/arrangement.h"

namespace tidemark::interop {

namespace {

Shape strides_of(const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;) {
        strides[axis - 1] = element_count({strides[axis], shape[axis]});
    }
    return strides;
}

/// The values that a walk over `shape` meets, from `first` on and with these steps along its axes.
Constant strided(const Constant& from, const Shape& shape, const Shape& strides,
                 std::int64_t first = 0) {
    const std::int64_t count = element_count(shape);
    return std::visit(
        [&]<class Values>(const Values& values) {
            Values picked(count);
            for (std::int64_t index = 0; index < count; ++index) {
                std::int64_t place = first;
                std::int64_t rest = index;
                for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
                    place += rest % shape[axis] * strides[axis];
                }
                picked[index] = values[place];
            }
            return Constant{shape, std::move(picked)};
        },
        from.loaded());
}

Shape with_stated_sizes(const Shape& shape, Shape stated, bool zero_copies) {
    for (std::size_t axis = 0; zero_copies && axis < std::min(stated.size(), shape.size());
         ++axis) {
        stated[axis] = stated[axis] == 0 ? shape[axis] : stated[axis];
    }
    if (const auto open = std::ranges::find(stated, -1); open != stated.end()) {
        *open = 1;
        *open = element_count(shape) / std::max<std::int64_t>(element_count(stated), 1);
    }
    return stated;
}

Shape without_axes(const Shape& shape, const Shape& axes) {
    Shape kept;
    for (std::size_t place = 0; place < shape.size(); ++place) {
        const auto is_here = [&](std::int64_t axis) {
            return place_of_axis(axis, shape.size()) == place;
        };
        if (axes.empty() ? shape[place] != 1 : std::ranges::none_of(axes, is_here)) {
            kept.push_back(shape[place]);
        }
    }
    return kept;
}

Shape with_new_axes(Shape shape, const Shape& axes) {
    std::set<std::size_t> places;
    for (const std::int64_t axis : axes) {
        places.insert(place_of_axis(axis, shape.size() + axes.size()));
    }
    for (const std::size_t place : places) {
        shape.insert(
            shape.begin() + std::min(static_cast<std::ptrdiff_t>(place), std::ssize(shape)), 1);
    }
    return shape;
}

}  // namespace

std::vector<std::int64_t> list_operand(const OnnxNode& node, std::string_view attribute,
                                       const Constant* input) {
    Shape list = input != nullptr ? input->integers() : node.attribute(attribute, Shape{});
    if (list.size() > 2 * max_axes) {
        reject("its '{}' has {} entries, which is more than any tensor has axes", attribute,
               list.size());
    }
    return list;
}

float number_operand(const OnnxNode& node, std::string_view attribute, const Constant* input,
                     float fallback) {
    if (input != nullptr && element_count(input->shape) != 1) {
        reject("its {} is not one number", attribute);
    }
    return input != nullptr ? input->floats().front() : node.attribute(attribute, fallback);
}

bool casts_to_float(const OnnxNode& node, const Constant* like) {
    constexpr std::array<std::int64_t, 4> float_types{1, 10, 11,
                                                      16};  // 32, 16 and 64 bits; bfloat16
    return node.op == "CastLike" ? like == nullptr || !like->is_integer()
                                 : std::ranges::count(float_types, node.integer("to", 0)) > 0;
}

std::size_t place_of_axis(std::int64_t axis, std::size_t rank) {
    const auto count = static_cast<std::int64_t>(rank);
    if (axis < -count || axis >= count) {
        reject("it names place {} among only {}", axis, rank);
    }
    return axis < 0 ? axis + count : axis;
}

AxisRange range_of(std::size_t axis, std::int64_t size, std::int64_t start, std::int64_t end,
                   std::int64_t step) {
    if (step == 0) {
        reject("it has a step of 0");
    }
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const auto bounded = [&](std::int64_t place) {
        return std::clamp(place < 0 ? place + size : place, lowest, size + lowest);
    };
    step = std::clamp(step, -size - 1, size + 1);
    const std::int64_t count = (bounded(end) - bounded(start) + step + (step > 0 ? -1 : 1)) / step;
    return {axis, bounded(start), std::max<std::int64_t>(count, 0), step};
}

std::vector<AxisRange> slice_ranges(const OnnxNode& node, const Shape& shape,
                                    const std::array<const Constant*, 4>& operands) {
    const Shape starts = list_operand(node, "starts", operands[0]);
    const Shape ends = list_operand(node, "ends", operands[1]);
    const Shape axes = list_operand(node, "axes", operands[2]);
    const Shape steps = list_operand(node, "steps", operands[3]);
    if (ends.size() != starts.size()) {
        reject("its starts and ends do not pair up");
    }
    std::vector<AxisRange> ranges;
    for (std::int64_t index = 0; index < std::ssize(starts); ++index) {
        const std::size_t axis =
            place_of_axis(index < std::ssize(axes) ? axes[index] : index, shape.size());
        if (std::ranges::count(ranges, axis, &AxisRange::axis) > 0) {
            reject("it names axis {} twice", axis);
        }
        ranges.push_back(range_of(axis, shape[axis], starts[index], ends[index],
                                  index < std::ssize(steps) ? steps[index] : 1));
    }
    return ranges;
}

AxisRange split_range(const OnnxNode& node, const Shape& shape, const Constant* sizes) {
    const std::size_t axis = place_of_axis(node.integer("axis", 0), shape.size());
    const std::int64_t size = shape[axis];
    const std::int64_t index = node.integer("index", 0);
    const Shape stated = list_operand(node, "split", sizes);
    if (std::ranges::any_of(stated, [&](std::int64_t part) { return part < 0; })) {
        reject("it has a part of a negative size");
    }
    if (stated.empty() || (sizes != nullptr && sizes->shape.empty())) {
        const std::int64_t parts =
            std::clamp<std::int64_t>(node.integer("num_outputs", 1), 1, size + 1);
        const std::int64_t each = stated.empty() ? (size + parts - 1) / parts : stated.front();
        if (each == 0 || index < 0 || index > (size - 1) / each) {
            reject("its {} values have no part number {}", size, index);
        }
        return {axis, index * each, std::min(each, size - index * each)};
    }
    if (std::ranges::max(stated) > size || std::reduce(stated.begin(), stated.end()) != size) {
        reject("its parts {} do not add up to {}", to_string(stated), size);
    }
    const auto own =
        stated.begin() + static_cast<std::ptrdiff_t>(place_of_axis(index, stated.size()));
    return {axis, std::reduce(stated.begin(), own), *own};
}

Constant shape_of(const OnnxNode& node, const Shape& shape) {
    const std::int64_t rank = std::ssize(shape);
    return sliced({{rank}, shape},
                  range_of(0, rank, node.integer("start", 0), node.integer("end", rank)));
}

Shape reshaped(const OnnxNode& node, const Shape& shape, const Constant* operand) {
    Shape result;
    if (node.op == "Reshape") {
        result = with_stated_sizes(shape, list_operand(node, "shape", operand),
                                   node.integer("allowzero", 0) == 0);
    } else if (node.op == "Flatten") {
        const std::int64_t axis = node.integer("axis", 1);
        const auto cut =
            shape.begin() + std::clamp<std::int64_t>(axis < 0 ? axis + std::ssize(shape) : axis, 0,
                                                     std::ssize(shape));
        result = {element_count({shape.begin(), cut}), element_count({cut, shape.end()})};
    } else {
        result = node.op == "Squeeze" ? without_axes(shape, list_operand(node, "axes", operand))
                                      : with_new_axes(shape, list_operand(node, "axes", operand));
    }
    if (element_count(result) != element_count(shape)) {
        reject("its result does not hold the same number of values as its input, for every batch");
    }
    return result;
}

Shape permutation_of(const OnnxNode& node, const Shape& shape) {
    const Shape axes = axes_in_order(shape.size());
    Shape order = node.attribute("perm", Shape(axes.rbegin(), axes.rend()));
    if (!std::ranges::is_permutation(order, axes)) {
        reject("its 'perm' is no order for the axes of {}", to_string(shape));
    }
    return order;
}

Shape common_shape(Shape a, Shape b) {
    const std::size_t rank = std::max(a.size(), b.size());
    a.insert(a.begin(), rank - a.size(), 1);
    b.insert(b.begin(), rank - b.size(), 1);
    std::ranges::transform(a, b, a.begin(), [](std::int64_t own, std::int64_t other) {
        return own == 1 ? other : own;
    });
    return a;
}

void check_made_size(const Shape& shape, std::int64_t held) {
    // Far more than any size or bias needs, and far less than would exhaust the memory.
    constexpr std::int64_t max_made_values = std::int64_t{1} << 24;
    if (element_count(shape) > std::max(max_made_values, held)) {
        reject("it makes a constant of {}, which is too large", to_string(shape));
    }
}

Constant sliced(const Constant& constant, const AxisRange& range) {
    Shape shape = constant.shape;
    shape[range.axis] = range.count;
    Shape strides = strides_of(constant.shape);
    const std::int64_t first = range.begin * strides[range.axis];
    strides[range.axis] *= range.step;
    return strided(constant, shape, strides, first);
}

Constant transposed(const Constant& constant, const Shape& order) {
    const Shape own_strides = strides_of(constant.shape);
    Shape shape;
    Shape strides;
    for (const std::int64_t axis : order) {
        shape.push_back(constant.shape[axis]);
        strides.push_back(own_strides[axis]);
    }
    return strided(constant, shape, strides);
}

Constant broadcast(const Constant& constant, const Shape& shape, std::int64_t held) {
    check_made_size(shape, std::max(held, element_count(constant.shape)));
    const Shape own = common_shape(constant.shape, Shape(shape.size(), 1));
    if (!std::ranges::equal(own, shape, [](std::int64_t from, std::int64_t to) {
            return from == to || from == 1;
        })) {
        reject("its constant of {} does not stretch to {}", to_string(constant.shape),
               to_string(shape));
    }
    Shape strides = strides_of(own);
    std::ranges::transform(
        strides, own, strides.begin(),
        [](std::int64_t stride, std::int64_t size) { return size == 1 ? 0 : stride; });
    return strided(constant, shape, strides);
}

Constant for_one_sample(const Constant& constant, std::int64_t batch) {
    if (constant.shape.empty() || constant.shape.front() == 1) {
        return constant;
    }
    Constant first = sliced(constant, range_of(0, constant.shape.front(), 0, 1));
    if (constant.shape.front() != batch ||
        broadcast(first, constant.shape, element_count(constant.shape)) != constant) {
        reject("its constant of {} differs from sample to sample", to_string(constant.shape));
    }
    return first;
}

}  // namespace tidemark::interop
