#include "engine/blocks/common.h"
#include "engine/blocks/declarations.h"
#include "engine/blocks/padding.h"
#include "engine/blocks/spatial.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/support/error.h"

namespace tidemark::blocks {
namespace {

ValueId look_up(BlockContext& block, ValueId ids, const Shape& table) {
    const auto drawn = Initializer::normal(static_cast<float>(block["std"].number()));
    return block.emit(ops::Embedding{},
                      {ids, block.weight("weight", Role::parameter, table, drawn)});
}

ValueId lower_embedding(BlockContext& block) {
    if (!block.holds_tokens(block.input())) {
        reject("takes the ids of an input block with 'tokens', but receives values");
    }
    const std::int64_t known = block.data_vocabulary();
    if (block["vocabulary"] == "auto" && known == 0) {
        reject(R"('vocabulary' is "auto", but there is no data to take it from)");
    }
    const std::int64_t vocabulary =
        block["vocabulary"] == "auto" ? known : resolve_size(block, "vocabulary");
    if (vocabulary < known) {
        reject("has a vocabulary of {}, but the data's is {}", vocabulary, known);
    }
    block.resolve("vocabulary", vocabulary);
    return look_up(block, block.input(), {vocabulary, block["features"].integer()});
}

/// x as [N, C, L], with its spatial axes as one.
ValueId as_sequence(BlockContext& block) {
    const Extent x(block.shape(block.input()));
    return spatial_rank(block) == 1
               ? block.input()
               : block.emit(ops::Reshape{{x.batch, x.channels, x.positions}}, {block.input()});
}

ValueId lower_position_embedding(BlockContext& block) {
    const Shape shape = block.shape(block.input());
    const Extent x(shape);
    const std::int64_t rows =
        block.properties().get("positions", &PropertyValue::integer).value_or(x.positions);
    if (rows < x.positions) {
        reject("has {} positions, but receives {}", rows, sample_shape(block, block.input()));
    }
    block.resolve("positions", rows);
    const ValueId vectors = look_up(block, positions_in(block, block.input()), {rows, x.channels});
    return block.emit(ops::add, {block.input(), spatial_rank(block) == 1
                                                    ? vectors
                                                    : block.emit(ops::Reshape{shape}, {vectors})});
}

ValueId lower_class_token(BlockContext& block) {
    const ValueId x = as_sequence(block);
    const Extent size(block.shape(x));
    const ops::Slice first{2, 0, 1};
    const ValueId moved = block.emit(ops::Pad{{2, 1, size.positions}, size.positions + 1}, {x});
    const ValueId token = block.emit(
        ops::AddBias{},
        {block.emit(first, {moved}), block.weight("weight", Role::parameter, {size.channels}, {})});
    const ValueId y =
        block.emit(ops::add, {moved, block.emit(ops::Pad{first, size.positions + 1}, {token})});
    if (const std::optional<ValueId> positions = block.positions_of(x)) {
        block.set_positions(y, block.emit(ops::Positions{.first = -1}, {*positions}));
    }
    return y;
}

ValueId lower_select(BlockContext& block) {
    const ValueId x = as_sequence(block);
    const std::int64_t position = block["position"].integer();
    if (const std::int64_t count = block.shape(x).back(); position >= count || position < -count) {
        reject("{} has no position {}", sample_shape(block, block.input()), position);
    }
    return select_place(block, x, position);
}

PropertySpec deviation_property() {
    return {
        .name = "std",
        .kind = PropertyKind::number,
        .help = "The deviation of the first weights. A tied head trains better from about 0.02.",
        .fallback = 1,
        .min = 0};
}

Block embedding_block() {
    return {
        .type = "embedding",
        .title = "Embedding",
        .kind = BlockKind::attention,
        .help = "Gives each token a learned vector: [L] ids to [features, L].",
        .properties =
            {{.name = "vocabulary",
              .kind = PropertyKind::size,
              .help = "How many different ids there are. Auto is the data's number: 256 for text.",
              .fallback = "auto",
              .max = max_vocabulary},
             {.name = "features", .help = "The size of each vector.", .initial = 64},
             deviation_property()},
        .has_weights = true,
        .lower = lower_embedding};
}

Block position_embedding_block() {
    return {.type = "position_embedding",
            .title = "Position embedding",
            .kind = BlockKind::attention,
            .help = "Adds a learned vector to each position. Padding takes up no position.",
            .properties = {{.name = "positions",
                            .help = "The longest sequence that it can take.",
                            .absent = "as the input"},
                           deviation_property()},
            .has_weights = true,
            .lower = lower_position_embedding};
}

Block class_token_block() {
    return {.type = "class_token",
            .title = "Class token",
            .kind = BlockKind::attention,
            .help = "Puts one learned position before the others: [C, ...] to [C, 1 + positions].",
            .has_weights = true,
            .lower = lower_class_token};
}

Block select_block() {
    return {
        .type = "select",
        .title = "Select",
        .kind = BlockKind::attention,
        .help = "Keeps one position: [C, L] to [C].",
        .properties = {{.name = "position",
                        .help = "From 0; or from the end, where -1 is the last that is no padding.",
                        .fallback = 0,
                        .min = -(1 << 30)}},
        .lower = lower_select};
}

}  // namespace

std::vector<Block> embedding_blocks() {
    return {embedding_block(), position_embedding_block(), class_token_block(), select_block()};
}

}  // namespace tidemark::blocks
