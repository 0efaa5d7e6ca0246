#include "engine/interop/onnx/import/folding.h"

#include <algorithm>
#include <cmath>

#include "engine/interop/onnx/import/arrangement.h"
#include "engine/interop/onnx/import/constants.h"
#include "engine/interop/onnx/import/own_operators.h"

namespace tidemark::interop {

namespace {

using Inputs = std::vector<const Constant*>;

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
            std::abs(value.floats().front()) > 0x1p24f) {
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

Constant fold_positions(const OnnxNode& /*node*/, const Inputs& inputs) {
    const Shape shape = required_input(inputs, 0).integers();
    if (shape.size() != 2) {
        reject("it numbers something other than a batch of sequences");
    }
    check_made_size({shape[1]});
    return {{1, shape[1]}, axes_in_order(shape[1])};
}

Constant fold_tile(const OnnxNode& /*node*/, const Inputs& inputs) {
    Constant x = required_input(inputs, 0);
    const Shape copies = required_input(inputs, 1).integers();
    if (copies.size() != x.shape.size()) {
        reject("it does not have a count for each axis of {}", to_string(x.shape));
    }
    Shape spaced;
    Shape copied;
    Shape shape;
    for (std::size_t axis = 0; axis < copies.size(); ++axis) {
        spaced.insert(spaced.end(), {1, x.shape[axis]});
        copied.insert(copied.end(), {copies[axis], x.shape[axis]});
        shape.push_back(element_count({copies[axis], x.shape[axis]}));
    }
    x.shape = spaced;
    return {shape, broadcast(x, copied).values};
}

Constant fold_transpose(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    return transposed(x, permutation_of(node, x.shape));
}

Constant fold_gather(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    const Constant& indices = required_input(inputs, 1);
    const auto axis = x.shape.begin() + static_cast<std::ptrdiff_t>(
                                            place_of_axis(node.integer("axis", 0), x.shape.size()));
    Shape shape(x.shape.begin(), axis);
    shape.insert(shape.end(), indices.shape.begin(), indices.shape.end());
    shape.insert(shape.end(), axis + 1, x.shape.end());
    check_made_size(shape, element_count(x.shape));

    const Shape places = indices.integers();
    const std::int64_t inner = element_count({axis + 1, x.shape.end()});
    const auto gathered = [&]<class Values>(const Values& values) {
        Values picked(element_count(shape));
        for (std::int64_t row = 0; inner > 0 && row * inner < std::ssize(picked); ++row) {
            const auto place =
                static_cast<std::int64_t>(place_of_axis(places[row % std::ssize(places)], *axis));
            std::copy_n(values.begin() + (row / std::ssize(places) * *axis + place) * inner, inner,
                        picked.begin() + row * inner);
        }
        return Constant{shape, std::move(picked)};
    };
    return std::visit(gathered, x.loaded());
}

Constant fold_concat(const OnnxNode& node, const Inputs& inputs) {
    Shape shape = required_input(inputs, 0).shape;
    const std::size_t axis = place_of_axis(node.integer("axis", 0), shape.size());
    shape[axis] = 0;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const Shape& own = required_input(inputs, index).shape;
        Shape fitting = shape;
        fitting[axis] = own.size() == shape.size() ? own[axis] : 0;
        if (own != fitting) {
            reject("it joins constants of {} and {}", to_string(inputs[0]->shape), to_string(own));
        }
        shape[axis] += own[axis];
        check_made_size(shape);
    }
    const std::int64_t rows =
        element_count({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(axis)});
    const auto join = [&]<class Values>(Values (Constant::*read)() const) {
        Values all(element_count(shape));
        std::int64_t offset = 0;
        for (const Constant* part : inputs) {
            const Values values = (part->*read)();
            for (std::int64_t row = 0; row < rows && !values.empty(); ++row) {
                const std::int64_t width = std::ssize(values) / rows;
                std::copy_n(values.begin() + row * width, width,
                            all.begin() + row * (std::ssize(all) / rows) + offset);
            }
            offset += values.empty() ? 0 : std::ssize(values) / rows;
        }
        return Constant{shape, std::move(all)};
    };
    return inputs[0]->is_integer() ? join(&Constant::integers) : join(&Constant::floats);
}

Constant fold_slice(const OnnxNode& node, const Inputs& inputs) {
    Constant x = required_input(inputs, 0);
    for (const AxisRange& range :
         slice_ranges(node, x.shape,
                      {optional_input(inputs, 1), optional_input(inputs, 2),
                       optional_input(inputs, 3), optional_input(inputs, 4)})) {
        x = sliced(x, range);
    }
    return x;
}

Constant fold_split(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    return sliced(x, split_range(node, x.shape, optional_input(inputs, 1)));
}

Constant fold_product_of_sizes(const OnnxNode& node, const Inputs& inputs) {
    const Constant& x = required_input(inputs, 0);
    if (x.shape.size() != 1 || !x.is_integer() || node.integer("noop_with_empty_axes", 0) != 0) {
        reject("it multiplies something other than a list of sizes");
    }
    return {Shape(node.integer("keepdims", 1) != 0 ? 1 : 0, 1), Shape{element_count(x.integers())}};
}

/// The first `count` inputs, stretched to one shape.
std::vector<Constant> stretched_inputs(const Inputs& inputs, std::size_t count) {
    if (inputs.size() > count) {
        reject("it has {} inputs, and Tidemark takes {}", inputs.size(), count);
    }
    Shape shape;
    std::int64_t held = 0;
    for (std::size_t index = 0; index < count; ++index) {
        shape = common_shape(shape, required_input(inputs, index).shape);
        held = std::max(held, element_count(inputs[index]->shape));
    }
    std::vector<Constant> stretched;
    for (const Constant* input : inputs) {
        stretched.push_back(broadcast(*input, shape, held));
    }
    return stretched;
}

Constant fold_where(const OnnxNode& /*node*/, const Inputs& inputs) {
    const std::vector<Constant> operands = stretched_inputs(inputs, 3);
    const Shape condition = operands[0].integers();
    const auto chosen = [&]<class Values>(Values values, const Values& others) {
        for (std::size_t place = 0; place < values.size(); ++place) {
            values[place] = condition[place] != 0 ? values[place] : others[place];
        }
        return Constant{operands[0].shape, std::move(values)};
    };
    return operands[1].is_integer() ? chosen(operands[1].integers(), operands[2].integers())
                                    : chosen(operands[1].floats(), operands[2].floats());
}

/// Of one or two numbers. It is in double, where no size can overflow.
struct Formula {
    std::size_t operands = 2;
    double (*apply)(double, double) = nullptr;
};

const std::map<std::string_view, Formula>& formulas() {
    static const std::map<std::string_view, Formula> all{
        {"Abs", {1, [](double a, double) { return std::abs(a); }}},
        {"Add", {2, [](double a, double b) { return a + b; }}},
        {"Ceil", {1, [](double a, double) { return std::ceil(a); }}},
        {"Div", {2, [](double a, double b) { return a / b; }}},
        {"Equal", {2, [](double a, double b) { return a == b ? 1.0 : 0.0; }}},
        {"Floor", {1, [](double a, double) { return std::floor(a); }}},
        {"Max", {2, [](double a, double b) { return std::max(a, b); }}},
        {"Min", {2, [](double a, double b) { return std::min(a, b); }}},
        {"Mod", {2, [](double a, double b) { return a - b * std::floor(a / b); }}},
        {"Mul", {2, [](double a, double b) { return a * b; }}},
        {"Neg", {1, [](double a, double) { return -a; }}},
        {"Pow", {2, [](double a, double b) { return std::pow(a, b); }}},
        {"Reciprocal", {1, [](double a, double) { return 1 / a; }}},
        {"Sqrt", {1, [](double a, double) { return std::sqrt(a); }}},
        {"Sub", {2, [](double a, double b) { return a - b; }}},
    };
    return all;
}

Constant fold_formula(const OnnxNode& node, const Inputs& inputs) {
    Formula formula = formulas().at(node.op);
    if (node.integer("fmod", 0) != 0) {
        formula.apply = [](double a, double b) { return std::fmod(a, b); };
    }
    if (node.op == "Div" || node.op == "Mod") {
        if (std::ranges::count(required_input(inputs, 1).floats(), 0) > 0) {
            reject("it divides by 0");
        }
    }
    const std::vector<Constant> operands = stretched_inputs(inputs, formula.operands);
    const Constant& a = operands.front();
    const Constant& b = operands.back();
    const auto combined = [&]<class Number>(std::vector<Number> left, const auto& right) {
        std::ranges::transform(left, right, left.begin(), [&](double first, double second) {
            const double result = formula.apply(first, second);
            // An integer's result is cut to a whole number; fmin takes NaN to the bound.
            return static_cast<Number>(std::is_integral_v<Number>
                                           ? std::fmax(std::fmin(result, 0x1p62), -0x1p62)
                                           : result);
        });
        return Constant{a.shape, std::move(left)};
    };
    return std::visit(combined, a.loaded(), b.loaded());
}

}  // namespace

Folding find_folding(std::string_view op) {
    static const std::map<std::string_view, Folding> foldings{
        {"Cast", fold_cast},
        {"CastLike", fold_cast},
        {"Concat", fold_concat},
        {"Constant", fold_constant},
        {"ConstantOfShape", fold_fill},
        {"Expand", fold_expand},
        {"Flatten", fold_reshape},
        {"Gather", fold_gather},
        {"Identity", fold_identity},
        {"Range", fold_range},
        {"ReduceProd", fold_product_of_sizes},
        {"Reshape", fold_reshape},
        {"Shape", fold_shape},
        {"Slice", fold_slice},
        {"Squeeze", fold_reshape},
        {"Tile", fold_tile},
        {"Transpose", fold_transpose},
        {"Unsqueeze", fold_reshape},
        {"Where", fold_where},
        {own::positions, fold_positions},
        {own::split, fold_split},
    };
    if (formulas().contains(op)) {
        return fold_formula;
    }
    const auto found = foldings.find(op);
    return found == foldings.end() ? nullptr : found->second;
}

std::span<const std::string> valued_inputs(const OnnxNode& node) {
    if (node.op == "Shape") {
        return {};
    }
    return std::span(node.inputs)
        .first(node.op == "CastLike" && !node.inputs.empty() ? 1 : node.inputs.size());
}

void spend_on_inputs(const OnnxNode& node, const Constants& constants, Allowance& allowance) {
    for (const std::string& tensor : valued_inputs(node)) {
        if (const auto found = constants.find(tensor); found != constants.end()) {
            allowance.spend(found->second.shape);
        }
    }
}

void fold(const OnnxNode& node, Constants& constants, Allowance& allowance,
          const ConstantStore& store) {
    spend_on_inputs(node, constants, allowance);
    Inputs inputs;
    for (const std::string& tensor : node.inputs) {
        const auto found = constants.find(tensor);
        inputs.push_back(tensor.empty() || found == constants.end() ? nullptr : &found->second);
    }
    Constant result = find_folding(node.op)(node, inputs);
    allowance.spend(result.shape);
    constants[node.outputs.front()] = store.keep(std::move(result));
}

}  // namespace tidemark::interop
