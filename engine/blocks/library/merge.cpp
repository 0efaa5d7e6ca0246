#include <algorithm>

#include "engine/blocks/common.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::blocks {
namespace {

/// The sources, with each of [C] spread over the positions of the one with the most axes.
std::vector<ValueId> spread_sources(BlockContext& block) {
    std::vector<ValueId> sources = block.inputs();
    const Shape widest = block.shape(
        std::ranges::max(sources, {}, [&](ValueId x) { return block.shape(x).size(); }));
    for (ValueId& source : sources) {
        if (Shape shape = block.shape(source);
            widest.size() > 2 && shape == Shape{widest[0], widest[1]}) {
            shape.resize(widest.size(), 1);
            source =
                block.emit(ops::Broadcast{widest}, {block.emit(ops::Reshape{shape}, {source})});
        }
    }
    return sources;
}

ValueId lower_add(BlockContext& block) {
    const std::vector<ValueId> terms = spread_sources(block);
    ValueId sum = terms.front();
    for (const ValueId term : std::span(terms).subspan(1)) {
        if (block.shape(term) != block.shape(sum)) {
            reject("expects sources of one shape, but receives {} and {}", sample_shape(block, sum),
                   sample_shape(block, term));
        }
        sum = block.emit(ops::add, {sum, term});
    }
    return activate(block, sum);
}

ValueId lower_multiply(BlockContext& block) {
    const std::vector<ValueId> factors = spread_sources(block);
    ValueId product = factors.front();
    for (const ValueId factor : std::span(factors).subspan(1)) {
        Shape shape = block.shape(product);
        const Shape other = block.shape(factor);
        if (!std::ranges::equal(shape, other,
                                [](auto a, auto b) { return a == b || a == 1 || b == 1; })) {
            reject(
                "expects sources of one rank, with sizes that are equal or 1, but receives {} and "
                "{}",
                sample_shape(block, product), sample_shape(block, factor));
        }
        std::ranges::transform(shape, other, shape.begin(), std::ranges::max);
        const auto stretched = [&](ValueId x) {
            return block.shape(x) == shape ? x : block.emit(ops::Broadcast{shape}, {x});
        };
        product = block.emit(ops::multiply, {stretched(product), stretched(factor)});
    }
    return product;
}

ValueId lower_concat(BlockContext& block) {
    const auto positions = [&](ValueId x) { return without_batch(without_batch(block.shape(x))); };
    for (const ValueId part : block.inputs()) {
        if (positions(part) != positions(block.input())) {
            reject("expects sources that differ in their channels alone, but receives {} and {}",
                   sample_shape(block, block.input()), sample_shape(block, part));
        }
    }
    return block.emit(ops::Concat{}, block.inputs());
}

Block add_block() {
    return {.type = "add",
            .title = "Add",
            .kind = BlockKind::merge,
            .help =
                "Sums two or more sources of one shape, as in a residual connection. One of [C] is "
                "spread over the others' positions.",
            .properties = {activation_property()},
            .min_sources = 2,
            .max_sources = any_number,
            .lower = lower_add};
}

Block multiply_block() {
    return {.type = "multiply",
            .title = "Multiply",
            .kind = BlockKind::merge,
            .help =
                "Multiplies two or more sources value by value. An axis of size 1 is repeated to "
                "fit, so [C, 1, 1] or [C] gates [C, H, W].",
            .min_sources = 2,
            .max_sources = any_number,
            .lower = lower_multiply};
}

Block concat_block() {
    return {.type = "concat",
            .title = "Concatenate",
            .kind = BlockKind::merge,
            .help = "Joins the channels of two or more sources, in their order.",
            .min_sources = 2,
            .max_sources = any_number,
            .lower = lower_concat};
}

}  // namespace

std::vector<Block> merge_blocks() {
    return {add_block(), multiply_block(), concat_block()};
}

}  // namespace tidemark::blocks
