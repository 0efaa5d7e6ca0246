#include "engine/interop/onnx/export/sequences.h"

#include <cmath>
#include <limits>

namespace tidemark::interop {
namespace {

std::string cast_to_floats(GraphBuilder& graph, const std::string& x) {
    return graph.node("Cast", {x}, {{"to", 1}});
}

std::string is_real(GraphBuilder& graph, const std::string& ids) {
    return graph.node("GreaterOrEqual", {ids, graph.integer(0)});
}

/// 1 at each real place, as integers.
std::string count_real(GraphBuilder& graph, const std::string& ids) {
    return graph.node("Cast", {is_real(graph, ids)}, {{"to", 7}});
}

std::string with_axes(GraphBuilder& graph, const std::string& x, const Shape& axes) {
    return graph.node("Unsqueeze", {x, graph.integers("axes", axes)});
}

std::string with_shape(GraphBuilder& graph, const std::string& x, const Shape& shape) {
    return graph.node("Reshape", {x, graph.integers("shape", shape)});
}

std::string sum_along_places(GraphBuilder& graph, const std::string& x) {
    return graph.node("ReduceSum", {x, graph.integers("axes", {1})});
}

std::string ones_like(GraphBuilder& graph, const std::string& x) {
    return graph.node("Expand", {graph.integer(1), graph.node("Shape", {x})});
}

}  // namespace

std::string write_positions(GraphBuilder& graph, const std::string& x, bool has_ids,
                            const ops::Positions& op) {
    const auto slice = [&](const std::string& from, std::int64_t start, std::int64_t end,
                           std::int64_t step) {
        return graph.node("Slice",
                          {from, graph.integers("starts", {start}), graph.integers("ends", {end}),
                           graph.integers("axes", {1}), graph.integers("steps", {step})});
    };
    const auto counted = [&](const std::string& real) {
        return graph.node("CumSum", {real, graph.integer(1)});
    };
    if (!has_ids) {
        const std::string ones = ones_like(graph, graph.node("Flatten", {slice(x, 0, 1, 1)}));
        return graph.node("Sub", {counted(ones), graph.integer(1)});
    }
    std::string real = count_real(graph, x);
    if (op.first < 0) {
        real = graph.node("Pad",
                          {real, graph.integers("pads", {0, -op.first, 0, 0}), graph.integer(1)});
    }
    if (op.first > 0 || op.step > 1) {
        real = slice(real, std::max<std::int64_t>(op.first, 0),
                     std::numeric_limits<std::int64_t>::max(), op.step);
    }
    const std::string is_empty =
        graph.node("Equal", {sum_along_places(graph, real), graph.integer(0)});
    const std::string is_first =
        graph.node("Equal", {counted(ones_like(graph, real)), graph.integer(1)});
    real = graph.node("Where", {graph.node("And", {is_empty, is_first}), graph.integer(1), real});
    return graph.node("Sub", {graph.node("Mul", {counted(real), real}), graph.integer(1)});
}

std::string write_position_mask(GraphBuilder& graph, const std::string& positions,
                                const ops::PositionMask& op) {
    std::string mask = cast_to_floats(graph, is_real(graph, positions));
    if (op.kind == ops::PositionMask::Kind::mean) {
        mask = graph.node("Div", {mask, sum_along_places(graph, mask)});
    } else if (op.kind == ops::PositionMask::Kind::one) {
        const std::string count = sum_along_places(graph, count_real(graph, positions));
        const std::string wanted =
            op.position < 0
                ? graph.node("Max", {graph.node("Add", {count, graph.integer(op.position)}),
                                     graph.integer(0)})
                : graph.node("Min", {graph.node("Sub", {count, graph.integer(1)}),
                                     graph.integer(op.position)});
        mask = cast_to_floats(graph, graph.node("Equal", {positions, wanted}));
    }
    return with_axes(graph, mask, {1});
}

std::string write_embedding(GraphBuilder& graph, const std::string& ids, const std::string& table,
                            bool may_be_padded) {
    // To ONNX, -1 is the last row.
    const std::string y =
        graph.node("Transpose", {graph.node("Gather", {table, ids})}, {{"perm", Shape{0, 2, 1}}});
    return may_be_padded ? graph.node("Mul", {y, write_position_mask(graph, ids, {})}) : y;
}

std::string write_rope(GraphBuilder& graph, const std::string& x, const std::string& positions,
                       std::int64_t channels, const ops::RoPE& op) {
    const std::int64_t half = op.head_size / 2;
    std::vector<float> frequencies(half);
    for (std::int64_t pair = 0; pair < half; ++pair) {
        frequencies[pair] = op.frequency(pair);
    }
    const std::string angles =
        graph.node("Mul", {with_axes(graph, cast_to_floats(graph, positions), {1, 2, 3}),
                           graph.constant("frequencies", {{half, 1}, frequencies})});
    const std::string halves = with_shape(graph, x, {0, channels / op.head_size, 2, half, -1});
    const std::string partners = graph.node(
        "Mul", {graph.node("Gather", {halves, graph.integers("swap", {1, 0})}, {{"axis", 2}}),
                graph.constant("signs", {{2, 1, 1}, std::vector{-1.0f, 1.0f}})});
    const std::string turned =
        graph.node("Add", {graph.node("Mul", {halves, graph.node("Cos", {angles})}),
                           graph.node("Mul", {partners, graph.node("Sin", {angles})})});
    return graph.node("Reshape", {turned, graph.node("Shape", {x})});
}

// As [N, key heads, query heads of each, size, places], so that a key head spreads over its group.
std::string write_attention(GraphBuilder& graph, const std::vector<std::string>& operands,
                            const ops::Heads<std::int64_t>& heads, bool causal,
                            bool may_be_padded) {
    const auto by_head = [&](std::size_t operand, std::int64_t group) {
        return with_shape(graph, operands[operand], {0, heads.shared, group, heads.size, -1});
    };
    const auto turned = [&](const std::string& x) {
        return graph.node("Transpose", {x}, {{"perm", Shape{0, 1, 2, 4, 3}}});
    };
    const std::string q = graph.node(
        "Mul",
        {by_head(0, heads.group()), graph.scalar(1 / std::sqrt(static_cast<float>(heads.size)))});
    std::string scores = graph.node("MatMul", {turned(q), by_head(1, 1)});
    const std::string queries = with_axes(graph, operands[3], {1, 2, 4});
    const std::string keys = with_axes(graph, operands[4], {1, 2, 3});
    const auto keep = [&](const std::string& seen) {
        scores =
            graph.node("Where", {seen, scores, graph.scalar(std::numeric_limits<float>::lowest())});
    };
    if (may_be_padded) {
        keep(is_real(graph, keys));
    }
    if (causal) {
        keep(graph.node("LessOrEqual", {keys, queries}));
    }
    std::string y = graph.node(
        "MatMul", {graph.node("Softmax", {scores}, {{"axis", -1}}), turned(by_head(2, 1))});
    if (may_be_padded) {
        y = graph.node("Mul", {y, cast_to_floats(graph, is_real(graph, queries))});
    }
    return graph.node("Reshape", {turned(y), graph.node("Shape", {operands[0]})});
}

}  // namespace tidemark::interop
