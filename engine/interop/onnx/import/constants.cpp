#include "engine/interop/onnx/import/constants.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

namespace tidemark::interop {

namespace {

using Inputs = std::vector<const Constant*>;

/// Far more than any size or bias needs, and far less than would exhaust the memory.
constexpr std::int64_t max_made_values = std::int64_t{1} << 24;

const Constant* optional_input(const Inputs& inputs, std::size_t index) {
    return index < inputs.size() ? inputs[index] : nullptr;
}

const Constant& required_input(const Inputs& inputs, std::size_t index) {
    const Constant* input = optional_input(inputs, index);
    if (input == nullptr) {
        reject("it lacks its input number {}", index + 1);
    }
    return *input;
}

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
        from.values);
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

/// `held` counts the values of the largest constant that takes part, which the result may match.
Constant stretched(const Constant& constant, const Shape& shape, std::int64_t held) {
    if (element_count(shape) > std::max(max_made_values, held)) {
        reject("it makes a constant of {}, which is too large", to_string(shape));
    }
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

Constant fold_constant(const OnnxNode& node, const Inputs& /*inputs*/) {
    if (node.attributes.size() != 1 ||
        std::holds_alternative<std::string>(node.attributes.begin()->second)) {
        reject("it holds no numbers that Tidemark reads");
    }
    if (node.attributes.contains("value_int")) {
        return {{}, Shape{node.integer("value_int", 0)}};
    }
    if (node.attributes.contains("value_float")) {
        return {{}, std::vector{node.attribute("value_float", 0.0f)}};
    }
    if (const Shape values = node.attribute("value_ints", Shape{});
        node.attributes.contains("value_ints")) {
        return {{std::ssize(values)}, values};
    }
    const auto floats = node.attribute("value_floats", std::vector<float>{});
    return node.attribute("value", Constant{{std::ssize(floats)}, floats});
}

Constant fold_identity(const OnnxNode& /*node*/, const Inputs& inputs) {
    return required_input(inputs, 0);
}

Constant fold_shape(const OnnxNode& node, const Inputs& inputs) {
    return shape_of(node, required_input(inputs, 0).shape);
}

Constant fold_reshape(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    return {reshaped(node, x.shape, optional_input(inputs, 1)), x.values};
}

Constant fold_cast(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    return casts_to_float(node, optional_input(inputs, 1)) ? Constant{x.shape, x.floats()}
                                                           : Constant{x.shape, x.integers()};
}

Constant fold_range(const OnnxNode& /*node*/, const Inputs& inputs) {
    const auto bound = [&](std::size_t index) {
        const Constant& value = required_input(inputs, index);
        if (!value.is_integer() || element_count(value.shape) != 1 ||
            std::abs(value.floats().front()) > static_cast<float>(max_made_values)) {
            reject("it counts something other than axes or sizes");
        }
        return value.integers().front();
    };
    const std::int64_t step = bound(2);
    const std::int64_t end = bound(1);
    Shape values;
    for (std::int64_t value = bound(0); (end - value) * step > 0; value += step) {
        values.push_back(value);
    }
    return {{std::ssize(values)}, values};
}

Constant fold_fill(const OnnxNode& node, const Inputs& inputs) {
    Constant value = node.attribute("value", Constant{{}, std::vector{0.0f}});
    if (value.shape == Shape{1}) {
        value.shape.clear();
    }
    return broadcast(value, required_input(inputs, 0).integers());
}

Constant fold_expand(const OnnxNode& /*node*/, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    return broadcast(x, common_shape(x.shape, required_input(inputs, 1).integers()));
}

Constant fold_transpose(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    Shape reversed(x.shape.size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    return transposed(x, node.attribute("perm", reversed));
}

Constant fold_gather(const OnnxNode& /*node*/, const Inputs& inputs) {
    const Constant& list = required_input(inputs, 0);
    const Constant& indices = required_input(inputs, 1);
    if (list.shape.size() != 1 || !list.is_integer()) {
        reject("it gathers from something other than a list of sizes");
    }
    const Shape values = list.integers();
    Shape picked = indices.integers();
    std::ranges::transform(picked, picked.begin(), [&](std::int64_t index) {
        return values[place_of_axis(index, values.size())];
    });
    return {indices.shape, picked};
}

Constant fold_concat(const OnnxNode& /*node*/, const Inputs& inputs) {
    Shape integers;
    std::vector<float> floats;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const Constant& part = required_input(inputs, index);
        if (part.shape.size() != 1) {
            reject("it joins constants that are not plain lists");
        }
        if (std::ssize(integers) + part.shape.front() > max_made_values) {
            reject("it makes a constant that is too large");
        }
        std::ranges::copy(part.integers(), std::back_inserter(integers));
        std::ranges::copy(part.floats(), std::back_inserter(floats));
    }
    const Shape shape{std::ssize(integers)};
    return required_input(inputs, 0).is_integer() ? Constant{shape, integers}
                                                  : Constant{shape, floats};
}

Constant sliced(const Constant& x, std::size_t axis, std::int64_t start, std::int64_t end,
                std::int64_t step) {
    if (step == 0) {
        reject("it has a step of 0");
    }
    const std::int64_t size = x.shape[axis];
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const auto bounded = [&](std::int64_t place) {
        return std::clamp(place < 0 ? place + size : place, lowest, size + lowest);
    };
    step = std::clamp(step, -size - 1, size + 1);
    Shape shape = x.shape;
    shape[axis] = std::max<std::int64_t>(
        0, (bounded(end) - bounded(start) + step + (step > 0 ? -1 : 1)) / step);
    Shape strides = strides_of(x.shape);
    const std::int64_t first = bounded(start) * strides[axis];
    strides[axis] *= step;
    return strided(x, shape, strides, first);
}

Constant fold_slice(const OnnxNode& node, const Inputs& inputs) {
    const Shape starts = list_operand(node, "starts", optional_input(inputs, 1));
    const Shape ends = list_operand(node, "ends", optional_input(inputs, 2));
    const Shape axes = list_operand(node, "axes", optional_input(inputs, 3));
    const Shape steps = list_operand(node, "steps", optional_input(inputs, 4));
    if (ends.size() != starts.size()) {
        reject("its starts and ends do not pair up");
    }
    Constant x = required_input(inputs, 0);
    for (std::int64_t index = 0; index < std::ssize(starts); ++index) {
        const std::size_t axis =
            place_of_axis(index < std::ssize(axes) ? axes[index] : index, x.shape.size());
        x = sliced(x, axis, starts[index], ends[index],
                   index < std::ssize(steps) ? steps[index] : 1);
    }
    return x;
}

double calculate(const std::string& op, double a, double b) {
    if (op == "Add" || op == "Sub") {
        return op == "Add" ? a + b : a - b;
    }
    if (op == "Div" && b == 0) {
        reject("it divides by 0");
    }
    return op == "Mul" ? a * b : a / b;
}

Constant fold_arithmetic(const OnnxNode& node, const Inputs& inputs) {
    const Shape shape =
        common_shape(required_input(inputs, 0).shape, required_input(inputs, 1).shape);
    const std::int64_t held =
        std::max(element_count(inputs[0]->shape), element_count(inputs[1]->shape));
    const Constant a = stretched(*inputs[0], shape, held);
    const Constant b = stretched(*inputs[1], shape, held);
    // In double, where no size can overflow, and an integer quotient is then cut to a whole number.
    const auto combined = [&]<class Number>(std::vector<Number> left,
                                            const std::vector<Number>& right) {
        std::ranges::transform(left, right, left.begin(), [&](double first, double second) {
            const double result = calculate(node.op, first, second);
            return static_cast<Number>(
                std::is_integral_v<Number> ? std::clamp(result, -0x1p62, 0x1p62) : result);
        });
        return Constant{shape, std::move(left)};
    };
    return a.is_integer() ? combined(a.integers(), b.integers()) : combined(a.floats(), b.floats());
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

Folding find_folding(std::string_view op) {
    static const std::map<std::string_view, Folding> foldings{
        {"Add", fold_arithmetic},      {"Cast", fold_cast},         {"CastLike", fold_cast},
        {"Concat", fold_concat},       {"Constant", fold_constant}, {"ConstantOfShape", fold_fill},
        {"Div", fold_arithmetic},      {"Expand", fold_expand},     {"Flatten", fold_reshape},
        {"Gather", fold_gather},       {"Identity", fold_identity}, {"Mul", fold_arithmetic},
        {"Range", fold_range},         {"Reshape", fold_reshape},   {"Shape", fold_shape},
        {"Slice", fold_slice},         {"Squeeze", fold_reshape},   {"Sub", fold_arithmetic},
        {"Transpose", fold_transpose}, {"Unsqueeze", fold_reshape},
    };
    const auto found = foldings.find(op);
    return found == foldings.end() ? nullptr : found->second;
}

std::vector<std::int64_t> list_operand(const OnnxNode& node, std::string_view attribute,
                                       const Constant* input) {
    Shape list = input != nullptr ? input->integers() : node.attribute(attribute, Shape{});
    if (list.size() > 2 * max_axes) {
        reject("its '{}' has {} entries, which is more than any tensor has axes", attribute,
               list.size());
    }
    return list;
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

Constant shape_of(const OnnxNode& node, const Shape& shape) {
    return sliced({{std::ssize(shape)}, shape}, 0, node.integer("start", 0),
                  node.integer("end", std::ssize(shape)), 1);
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

Constant transposed(const Constant& constant, const std::vector<std::int64_t>& order) {
    Shape axes(constant.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(order, axes)) {
        reject("{} is no order for the axes of {}", to_string(order), to_string(constant.shape));
    }
    const Shape own_strides = strides_of(constant.shape);
    Shape shape;
    Shape strides;
    for (const std::int64_t axis : order) {
        shape.push_back(constant.shape[axis]);
        strides.push_back(own_strides[axis]);
    }
    return strided(constant, shape, strides);
}

Constant broadcast(const Constant& constant, const Shape& shape) {
    return stretched(constant, shape, element_count(constant.shape));
}

}  // namespace tidemark::interop
