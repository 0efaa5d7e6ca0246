#include <algorithm>
#include <cmath>

#include "engine/backends/reference/kernels.h"

namespace tidemark::reference {
namespace {

/// Fills `channels` with their values at one position of one sample.
void gather_row(const Tensor& tensor, const Extent& x, std::int64_t row,
                std::vector<float>& channels) {
    for (std::int64_t c = 0; c < x.channels; ++c) {
        channels[c] =
            tensor.floats()[(row / x.positions * x.channels + c) * x.positions + row % x.positions];
    }
}

std::int32_t highest(const std::vector<float>& channels) {
    return static_cast<std::int32_t>(std::ranges::max_element(channels) - channels.begin());
}

double probability_of(std::int32_t label, const std::vector<float>& logits, bool are_softmax) {
    if (!are_softmax && logits.size() == 1) {
        return sigmoid(label == 1 ? logits[0] : -logits[0]);
    }
    double sum = 0;
    for (const float logit : logits) {
        sum += std::exp(double{logit} - logits[label]);
    }
    return are_softmax ? 1 / sum : sigmoid(logits[label]);
}

}  // namespace

void compute(const ops::CompareClasses& op, Call& call) {
    const Extent x(call.in[0].shape());
    const bool has_classes = call.in[1].type().dtype == DType::i32;
    const bool is_binary = !has_classes && x.channels == 1;
    std::vector<float> channels(x.channels);
    for (std::int64_t row = 0; row < x.rows(); ++row) {
        const auto pick = [&](float threshold) {
            return is_binary ? static_cast<std::int32_t>(channels[0] > threshold)
                             : highest(channels);
        };
        gather_row(call.in[0], x, row, channels);
        const std::int32_t predicted = call.out[0].integers()[row] =
            x.channels == 2 ? static_cast<std::int32_t>(channels[1] - channels[0] > op.margin)
                            : pick(op.margin);
        if (row % x.positions == 0) {
            call.output(2)[row / x.positions] =
                static_cast<float>(probability_of(predicted, channels, has_classes));
        }
        if (has_classes) {
            call.out[1].integers()[row] = std::max(call.in[1].integers()[row], -1);
        } else {
            gather_row(call.in[1], x, row, channels);
            call.out[1].integers()[row] = channels[0] < 0 ? -1 : pick(0.5f);
        }
    }
}

void compute(const ops::CountLabels& op, Call& call) {
    const Extent x(call.in[0].shape());
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        if (const float target = call.input(1)[index]; target >= 0) {
            const bool is_predicted = call.input(0)[index] > op.margin;
            const bool is_present = target > 0.5f;
            const std::span counts =
                call.out[0].integers().subspan(index / x.positions * ops::CountLabels::count);
            counts[ops::CountLabels::true_positives] += is_predicted && is_present ? 1 : 0;
            counts[ops::CountLabels::errors] += is_predicted != is_present ? 1 : 0;
            counts[ops::CountLabels::scored] += 1;
        }
    }
}

void compute(const ops::AbsoluteError& /*op*/, Call& call) {
    const Extent x(call.in[0].shape());
    std::vector<double> sums(x.batch * x.channels);
    for (std::size_t index = 0; index < call.input(0).size(); ++index) {
        sums[index / x.positions] += std::abs(double{call.input(0)[index]} - call.input(1)[index]);
    }
    store(sums, call.output());
}

}  // namespace tidemark::reference
