#include "engine/blocks/common.h"
#include "engine/blocks/declarations.h"
#include "engine/blocks/linear.h"
#include "engine/model/graph.h"
#include "engine/support/error.h"

namespace tidemark::blocks {
namespace {

ValueId lower_dense(BlockContext& block) {
    const Shape x = block.shape(block.input());
    if (x.size() != 2 && !block["per_position"].flag()) {
        reject(
            "expects [C], but receives {}; put a flatten or global_avg_pool before it, or set "
            "'per_position'",
            sample_shape(block, block.input()));
    }
    const bool has_bias = block["bias"].flag();
    const std::optional<std::string> owner = block.properties().get(tied_key, &PropertyValue::text);
    if (!owner) {
        return activate(
            block, linear(block, block.input(), "", resolve_size(block, "features"), has_bias));
    }
    const ValueId table = block.tied_weight(*owner);
    const std::int64_t features =
        block["features"] == "auto" ? block.shape(table)[0] : resolve_size(block, "features");
    if (block.shape(table) != Shape{features, x[1]}) {
        reject("needs a weight of {}, but that of '{}' is {}", to_string({features, x[1]}), *owner,
               to_string(block.shape(table)));
    }
    block.resolve("features", features);
    return activate(block, linear(block, block.input(), "", features, has_bias, table));
}

Block dense_block() {
    PropertySpecs properties{
        size_property("features", 64),
        bias_property(),
        activation_property(),
        {.name = "per_position",
         .kind = PropertyKind::flag,
         .help = "Acts on the channels at each position, of an input of any rank.",
         .fallback = false},
        {.name = tied_key,
         .kind = PropertyKind::id,
         .help = "An embedding whose weight it uses, to give a score for each token.",
         .absent = "none"}};
    std::ranges::move(lora_properties(), std::back_inserter(properties));
    return {.type = "dense",
            .title = "Dense",
            .kind = BlockKind::dense,
            .help =
                "Connects every input to every output, as PyTorch's Linear. Takes [C], unless it "
                "acts per position.",
            .properties = std::move(properties),
            .has_weights = true,
            .lower = lower_dense};
}

}  // namespace

std::vector<Block> dense_blocks() {
    return {dense_block()};
}

}  // namespace tidemark::blocks
