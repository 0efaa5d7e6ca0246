#include "engine/ir/ops/linear_loss.h"

#include <algorithm>

#include "engine/ir/backward.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/metrics.h"

namespace tidemark::ops {
namespace {

constexpr MatMul head_product{.transpose_b = true};

/// The operands without the classes.
template <class Operand>
std::vector<Operand> layer_operands(std::span<const Operand> in) {
    std::vector<Operand> own(in.begin() + 1, in.end());
    own.front() = in.front();
    return own;
}

}  // namespace

// Each chunk passes over the whole weight, so it needs enough rows to be worth that. They may take
// half as much as the weight does.
std::int64_t LinearCrossEntropy::rows_at_a_time(const Types& in) {
    const std::int64_t rows = Extent(in[0].shape).rows();
    const std::int64_t most = std::clamp<std::int64_t>(
        std::max(16 * mebibyte / bytes_for<float>(in[2].shape[0]), in[2].shape[1] / 2), 128, 512);
    return (rows - 1) / ((rows - 1) / most + 1) + 1;
}

OpTraits LinearCrossEntropy::traits() const {
    return extra == Extra::comparison
               ? OpTraits{.batch_reductions = {0, 1}}
               : OpTraits{.batch_reductions = {0, 1, 3, 4}, .full_precision = {2}};
}

Types LinearCrossEntropy::infer(const Types& in) const {
    expect(in.size() > 2 && in[1].dtype == DType::i32, "classes and a weight");
    const Types layer = layer_operands<TensorType>(in);
    const Types scored{head_product.infer(layer).front(), in[1]};
    Types out = loss.infer(scored);
    Types more = extra == Extra::comparison ? CompareClasses::infer(scored) : layer;
    more.resize(extra == Extra::input_gradient ? 1 : more.size());
    out.insert(out.end(), more.begin(), more.end());
    return out;
}

double LinearCrossEntropy::flops(const Types& in, const Types& /*out*/) const {
    const int products = 1 + static_cast<int>(extra);
    return products * convolution_flops(in[2], in[0]);
}

void LinearCrossEntropy::differentiate(Backward& back) const {
    expect(extra != Extra::comparison, "to have been asked for its gradients");
    const auto pass_on = [&](std::size_t input, std::size_t output) {
        back.derive(input, MeanGrad{}, {back.output(output), back.output(1), back.gradient()});
    };
    for (std::size_t index = 2; extra == Extra::gradients && index < back.input_count(); ++index) {
        pass_on(index, index + 1);
    }
    pass_on(0, 2);
}

std::vector<ValueId> LinearCrossEntropy::decompose(Builder& builder,
                                                   std::span<const ValueId> in) const {
    const ValueId logits = builder.emit(head_product, layer_operands(in));
    std::vector out = builder.emit_all(loss, {logits, in[1]});
    if (extra == Extra::comparison) {
        const std::vector compared = builder.emit_all(CompareClasses{}, {logits, in[1]});
        out.insert(out.end(), compared.begin(), compared.end());
        return out;
    }
    const ValueId unit_sums = builder.emit(Fill{{sums::count}, 1}, {});
    const ValueId dlogits = builder.emit(
        CrossEntropyGrad{loss}, {logits, in[1], unit_sums, builder.emit(Fill{{1}, 1}, {})});
    out.push_back(builder.emit(MatMul{}, {dlogits, in[2]}));
    if (extra == Extra::gradients) {
        out.push_back(builder.emit(MatMul{.transpose_a = true}, {dlogits, in[0]}));
    }
    if (extra == Extra::gradients && in.size() > 3) {
        out.push_back(builder.emit(ChannelSum{}, {dlogits}));
    }
    return out;
}

}  // namespace tidemark::ops
