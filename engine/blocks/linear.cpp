#include "engine/blocks/linear.h"

#include <cmath>

#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"

namespace tidemark::blocks {

PropertySpecs lora_properties() {
    return {{.name = "lora",
             .help = "The rank of a low-rank adapter. It alone trains, and the block's own weights "
                     "are frozen.",
             .absent = "none"},
            {.name = "lora_alpha",
             .kind = PropertyKind::number,
             .help = "The adapter's output is multiplied by this over the rank.",
             .absent = "the rank",
             .min = 0}};
}

ValueId linear(BlockContext& block, ValueId x, const std::string& prefix, std::int64_t features,
               bool has_bias, std::optional<ValueId> shared) {
    constexpr ops::MatMul product{.transpose_b = true};
    const std::int64_t inputs = block.shape(x)[1];
    const auto drawn = Initializer::uniform(static_cast<float>(1 / std::sqrt(inputs)));
    const std::optional<std::int64_t> rank =
        block.properties().get("lora", &PropertyValue::integer);
    const Role role = rank ? Role::frozen : Role::parameter;
    std::vector operands{
        x, shared ? *shared : block.weight(prefix + "weight", role, {features, inputs}, drawn)};
    if (has_bias) {
        operands.push_back(block.weight(prefix + "bias", role, {features}, drawn));
    }
    const ValueId y = block.emit(product, operands);
    if (!rank) {
        return y;
    }
    const ValueId down =
        block.weight(prefix + "lora_A.weight", Role::parameter, {*rank, inputs}, drawn);
    const ValueId up =
        block.weight(prefix + "lora_B.weight", Role::parameter, {features, *rank}, {});
    const auto width = static_cast<double>(*rank);
    const double alpha =
        block.properties().get("lora_alpha", &PropertyValue::number).value_or(width);
    const ValueId narrow = block.emit(ops::Rescale{static_cast<float>(alpha / width)},
                                      {block.emit(product, {x, down})});
    return block.emit(ops::add, {y, block.emit(product, {narrow, up})});
}

}  // namespace tidemark::blocks
