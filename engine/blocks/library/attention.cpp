#include "engine/ir/ops/attention.h"

#include "engine/blocks/common.h"
#include "engine/blocks/declarations.h"
#include "engine/blocks/linear.h"
#include "engine/blocks/padding.h"
#include "engine/support/error.h"
#include "engine/support/random.h"

namespace tidemark::blocks {
namespace {

ValueId lower_attention(BlockContext& block) {
    const ValueId x = block.input();
    const ValueId source = block.inputs().back();
    const std::int64_t channels = block.shape(x)[1];
    ops::Attention op{block["heads"].integer(), block["causal"].flag()};
    const std::int64_t key_heads =
        block.properties().get("kv_heads", &PropertyValue::integer).value_or(op.heads);
    if (channels % op.heads != 0) {
        reject("{} heads do not divide its {} channels", op.heads, channels);
    }
    if (op.heads % key_heads != 0) {
        reject("{} 'kv_heads' do not divide its {} heads", key_heads, op.heads);
    }
    const std::int64_t size = channels / op.heads;
    const std::optional<double> base = block.properties().get("rope", &PropertyValue::number);
    if (base && size % 2 != 0) {
        reject("'rope' needs heads of an even size, but they have {} channels each", size);
    }
    const ValueId positions = positions_in(block, x);
    const ValueId key_positions = source == x ? positions : positions_in(block, source);
    const auto turned = [&](ValueId heads, ValueId at) {
        return base ? block.emit(ops::RoPE{size, static_cast<float>(*base)}, {heads, at}) : heads;
    };
    std::vector operands{turned(linear(block, x, "q.", channels), positions),
                         turned(linear(block, source, "k.", key_heads * size), key_positions),
                         linear(block, source, "v.", key_heads * size), positions, key_positions};
    if (const auto rate = static_cast<float>(block["dropout"].number());
        block.is_training() && rate > 0) {
        op.dropout = {rate, Random(0, block.instance()).next()};
        operands.push_back(block.declare_rng_key());
    }
    return linear(block, block.emit(op, operands), "out.", channels);
}

Block attention_block() {
    PropertySpecs properties{
        {.name = "heads", .help = "How many heads share the channels.", .initial = 1},
        {.name = "kv_heads",
         .help = "How many heads the keys and values have. Consecutive query heads share one.",
         .absent = "as heads"},
        {.name = "causal",
         .kind = PropertyKind::flag,
         .help = "Lets each position see only itself and those before it.",
         .fallback = false},
        {.name = "rope",
         .kind = PropertyKind::number,
         .help = "The base of rotary positions, often 10000. Each head's first half is paired with "
                 "its second.",
         .absent = "none",
         .max = 1e12},
        bias_property(),
        {.name = "dropout",
         .kind = PropertyKind::number,
         .help = "The share of the attention weights that is zeroed in training.",
         .fallback = 0,
         .min = 0,
         .max = 1}};
    std::ranges::move(lora_properties(), std::back_inserter(properties));
    return {.type = "attention",
            .title = "Attention",
            .kind = BlockKind::attention,
            .help =
                "Multi-head attention over all positions, at any rank, with the layers q, k, v and "
                "out. A second source gives the keys and values. Its memory grows with the length, "
                "and not with its square.",
            .properties = std::move(properties),
            .max_sources = 2,
            .has_weights = true,
            .lower = lower_attention};
}

}  // namespace

std::vector<Block> attention_blocks() {
    return {attention_block()};
}

}  // namespace tidemark::blocks
