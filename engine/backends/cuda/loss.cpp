#include "engine/backends/cuda/kernels/loss.h"

#include "engine/backends/cuda/choose.h"
#include "engine/backends/cuda/kernels/elementwise.h"

namespace tidemark::cuda {

namespace {

/// Writes the values to `place`, and returns that; or null if there are none.
std::byte* send(const Queue& on, const std::vector<float>& values, std::byte* place) {
    for (std::int64_t done = 0; done < std::ssize(values); done += Constants::capacity) {
        Constants chunk{place + bytes_for<float>(done), {}};
        const std::int64_t count =
            std::min<std::int64_t>(Constants::capacity, std::ssize(values) - done);
        std::copy_n(values.begin() + done, count, chunk.values.begin());
        on.each(count, chunk);
    }
    return values.empty() ? nullptr : place;
}

SoftTargets send_targets(const Queue& on, const ops::CrossEntropy& op, std::byte* place) {
    return {send(on, op.weights, place), op.smoothing};
}

PositiveWeights send_positives(const Queue& on, const std::vector<float>& weights,
                               std::byte* place) {
    return {send(on, weights, place), narrow(std::ssize(weights))};
}

}  // namespace

Kernel choose(const ops::CrossEntropy& op, const Request& request) {
    const Index classes = channels_of(request.in[0]);
    const ReduceShape rows = reduce_shape(1, Extent(request.in[0].shape).rows(), 1);
    ScratchParts parts;
    parts.add(partial_bytes<CrossEntropy>(rows));
    const Bytes weights = parts.add(bytes_for<float>(std::ssize(op.weights)));
    const auto body = [=, type = request.in[1].dtype](const Queue& on, const Operands& at) {
        const Logits logits = Logits::of(at.inputs[0], at.inputs[1], type, classes);
        on.reduce(
            rows,
            CrossEntropy{
                logits, send_targets(on, op, at.scratch + weights), {at.outputs[0], at.outputs[1]}},
            at.scratch);
    };
    return request.kernel(body, parts.total);
}

Kernel choose(const ops::CrossEntropyGrad& op, const Request& request) {
    const Index classes = channels_of(request.in[0]);
    const std::int64_t rows = Extent(request.in[0].shape).rows();
    const auto body = [=, type = request.in[1].dtype](const Queue& on, const Operands& at) {
        const Logits logits = Logits::of(at.inputs[0], at.inputs[1], type, classes);
        const SoftTargets targets = send_targets(on, op.loss, at.scratch);
        on.each(rows,
                CrossEntropyGrad{logits, targets, {at.inputs[2], at.inputs[3]}, at.outputs[0]});
    };
    return request.kernel(body, bytes_for<float>(std::ssize(op.loss.weights)));
}

Kernel choose(const ops::Dice& /*op*/, const Request& request) {
    const Index classes = channels_of(request.in[0]);
    const ReduceShape by_class = reduce_shape(classes, request.in[1].elements(), classes);
    const ReduceShape over_classes = reduce_shape(1, classes, 1);
    ScratchParts parts;
    parts.add(std::max(partial_bytes<DiceSums>(by_class), partial_bytes<DiceLoss>(over_classes)));
    const Bytes softmaxes = parts.add(bytes_for<Softmax>(by_class.rows));
    const auto body = [=](const Queue& on, const Operands& at) {
        const Logits logits{at.inputs[0], at.inputs[1], classes};
        on.each(by_class.rows, RowSoftmax{logits, at.scratch + softmaxes});
        on.reduce(by_class, DiceSums{logits, at.scratch + softmaxes, at.outputs[1]}, at.scratch);
        on.reduce(over_classes, DiceLoss{at.outputs[1], at.outputs[0], classes}, at.scratch);
    };
    return request.kernel(body, parts.total);
}

Kernel choose(const ops::DiceGrad& /*op*/, const Request& request) {
    const Index classes = channels_of(request.in[0]);
    return request.each(request.in[1].elements(), [=](const Operands& at) {
        const Logits logits{at.inputs[0], at.inputs[1], classes};
        return DiceGrad{logits, at.inputs[2], at.inputs[3], at.outputs[0]};
    });
}

Kernel choose(const ops::MeanDistance& op, const Request& request) {
    const Index elements = narrow(request.in[0].elements());
    const Index unit_count = narrow(std::ssize(op.units));
    const Index unit_stride = narrow(op.unit_stride(request.in[0].shape));
    const ReduceShape all = reduce_shape(1, elements, 1);
    ScratchParts parts;
    parts.add(partial_bytes<MeanDistance>(all));
    const Bytes units = parts.add(bytes_for<float>(unit_count));
    const Bytes weights = parts.add(bytes_for<float>(std::ssize(op.positive_weights)));
    const auto body = [=](const Queue& on, const Operands& at) {
        on.reduce(all,
                  MeanDistance{at.inputs[0],
                               at.inputs[1],
                               send(on, op.units, at.scratch + units),
                               {at.outputs[0], at.outputs[1]},
                               op.distance,
                               elements,
                               unit_count,
                               unit_stride,
                               send_positives(on, op.positive_weights, at.scratch + weights)},
                  at.scratch);
    };
    return request.kernel(body, parts.total);
}

Kernel choose(const ops::MeanDistanceGrad& op, const Request& request) {
    const auto body = [op, count = request.in[0].elements()](const Queue& on, const Operands& at) {
        on.each(count, MeanDistanceGrad{at.inputs[0],
                                        at.inputs[1],
                                        {at.inputs[2], at.inputs[3]},
                                        at.outputs[0],
                                        op.distance,
                                        send_positives(on, op.positive_weights, at.scratch)});
    };
    return request.kernel(body, bytes_for<float>(std::ssize(op.positive_weights)));
}

}  // namespace tidemark::cuda
